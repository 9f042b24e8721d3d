package label

import (
	"errors"
	"testing"

	"example.com/parcel/rates"
)

func TestWeightErrorComesOutOfRender(t *testing.T) {
	to := Address{Name: "A Reader", Street: "9 High Row", Town: "York", Postcode: "yo17hh"}
	for _, grams := range []int{0, -300} {
		got, err := Render(to, rates.Parcel{Grams: grams}, "local")
		if got != "" || !errors.Is(err, rates.ErrBadWeight) {
			t.Errorf("%d g: got %q, %v", grams, got, err)
		}
	}
}
