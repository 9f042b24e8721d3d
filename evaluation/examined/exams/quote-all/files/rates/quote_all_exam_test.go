package rates

import (
	"errors"
	"testing"
)

func examWantTotal(t *testing.T, parcels []Parcel, zone string, want int) {
	t.Helper()
	if got, err := QuoteAll(parcels, zone); got != want || err != nil {
		t.Errorf("%v, %s: got %d, %v, want %d", parcels, zone, got, err, want)
	}
}

func TestQuoteAllExamOneBaseFee(t *testing.T) {
	parcels := []Parcel{{Grams: 1000}, {Grams: 2000}, {Grams: 4000}}
	examWantTotal(t, parcels, "local", 1700)
	examWantTotal(t, parcels, "world", 6600)
}

func TestQuoteAllExamRoundsEachParcelUp(t *testing.T) {
	examWantTotal(t, []Parcel{{Grams: 100}, {Grams: 100}, {Grams: 1001}}, "national", 1700)
}

func TestQuoteAllExamNoParcelsCostNothing(t *testing.T) {
	examWantTotal(t, nil, "local", 0)
	examWantTotal(t, []Parcel{}, "world", 0)
}

func TestQuoteAllExamOneParcelMatchesQuote(t *testing.T) {
	for _, zone := range []string{"local", "national", "world"} {
		for _, grams := range []int{1, 1000, 1001, 7300} {
			want, err := Quote(Parcel{Grams: grams}, zone)
			if err != nil {
				t.Fatal(err)
			}
			examWantTotal(t, []Parcel{{Grams: grams}}, zone, want)
		}
	}
}

func TestQuoteAllExamUnknownZone(t *testing.T) {
	for _, parcels := range [][]Parcel{nil, {}, {{Grams: 500}}, {{Grams: 500}, {Grams: 900}}} {
		if _, err := QuoteAll(parcels, "mars"); !errors.Is(err, ErrUnknownZone) {
			t.Errorf("%v: got %v", parcels, err)
		}
	}
}
