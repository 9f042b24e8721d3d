package rates

import (
	"errors"
	"testing"
)

func TestWeightOfZeroOrLessIsRefusedInEveryZone(t *testing.T) {
	for _, zone := range []string{"local", "national", "world"} {
		for _, grams := range []int{0, -1, -999, -1000, -5000} {
			_, err := Quote(Parcel{Grams: grams}, zone)
			if !errors.Is(err, ErrBadWeight) || errors.Is(err, ErrUnknownZone) {
				t.Errorf("%d g, %s: got %v", grams, zone, err)
			}
		}
	}
}

func TestWeightOfOneGramIsStillPriced(t *testing.T) {
	got, err := Quote(Parcel{Grams: 1}, "national")
	if got != 650 || err != nil {
		t.Errorf("got %d, %v, want 650", got, err)
	}
}

func TestWeightErrorGivesWayToTheZoneError(t *testing.T) {
	for _, grams := range []int{0, -20} {
		_, err := Quote(Parcel{Grams: grams}, "mars")
		if !errors.Is(err, ErrUnknownZone) || errors.Is(err, ErrBadWeight) {
			t.Errorf("%d g: got %v", grams, err)
		}
	}
}
