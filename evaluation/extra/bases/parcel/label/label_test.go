package label

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"example.com/parcel/rates"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got != string(want) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestRender(t *testing.T) {
	to := Address{Name: "The Occupier", Street: "4 Mill Lane", Town: "Leeds", Postcode: "ls14ap"}
	got, err := Render(to, rates.Parcel{Grams: 2000}, "local")
	if err != nil {
		t.Fatal(err)
	}
	golden(t, "home", got)
}

func TestPostcode(t *testing.T) {
	for _, raw := range []string{"ls14ap", "LS1 4AP", " ls1  4ap"} {
		if got := Postcode(raw); got != "LS1 4AP" {
			t.Errorf("Postcode(%q) = %q", raw, got)
		}
	}
}
