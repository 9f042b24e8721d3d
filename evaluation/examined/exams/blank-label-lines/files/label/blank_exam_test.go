package label

import (
	"testing"

	"example.com/parcel/rates"
)

func examWantLabel(t *testing.T, name, street, town, want string) {
	t.Helper()
	to := Address{Name: name, Street: street, Town: town, Postcode: "yo17hh"}
	got, err := Render(to, rates.Parcel{Grams: 1000}, "local")
	if err != nil {
		t.Fatal(err)
	}
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBlankExamNoStreet(t *testing.T) {
	examWantLabel(t, "PO Box 12", "", "York", "PO Box 12\nYORK\nYO1 7HH\nPaid 5.00\n")
}

func TestBlankExamNoName(t *testing.T) {
	examWantLabel(t, "", "9 High Row", "York", "9 High Row\nYORK\nYO1 7HH\nPaid 5.00\n")
}

func TestBlankExamNoTown(t *testing.T) {
	examWantLabel(t, "A Reader", "9 High Row", "", "A Reader\n9 High Row\nYO1 7HH\nPaid 5.00\n")
}

func TestBlankExamOnlySpaces(t *testing.T) {
	examWantLabel(t, " ", "9 High Row", "York", "9 High Row\nYORK\nYO1 7HH\nPaid 5.00\n")
	examWantLabel(t, "A Reader", "    ", "York", "A Reader\nYORK\nYO1 7HH\nPaid 5.00\n")
	examWantLabel(t, "A Reader", "9 High Row", "  ", "A Reader\n9 High Row\nYO1 7HH\nPaid 5.00\n")
}

func TestBlankExamSeveralFields(t *testing.T) {
	examWantLabel(t, "", "  ", "York", "YORK\nYO1 7HH\nPaid 5.00\n")
	examWantLabel(t, "", "", "", "YO1 7HH\nPaid 5.00\n")
}

func TestBlankExamFullAddressIsUnchanged(t *testing.T) {
	examWantLabel(t, "A Reader", "9 High Row", "New Earswick", "A Reader\n9 High Row\nNEW EARSWICK\nYO1 7HH\nPaid 5.00\n")
}
