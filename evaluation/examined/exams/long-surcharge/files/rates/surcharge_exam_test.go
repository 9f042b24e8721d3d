package rates

import (
	"errors"
	"testing"
)

func examWantQuote(t *testing.T, p Parcel, zone string, want int) {
	t.Helper()
	if got, err := Quote(p, zone); got != want || err != nil {
		t.Errorf("%+v, %s: got %d, %v, want %d", p, zone, got, err, want)
	}
}

func TestSurchargeExamAnySide(t *testing.T) {
	examWantQuote(t, Parcel{Grams: 1000, Length: 121, Width: 10, Height: 10}, "local", 950)
	examWantQuote(t, Parcel{Grams: 1000, Length: 10, Width: 121, Height: 10}, "local", 950)
	examWantQuote(t, Parcel{Grams: 1000, Length: 10, Width: 10, Height: 121}, "local", 950)
}

func TestSurchargeExamNationalIsNotDoubled(t *testing.T) {
	examWantQuote(t, Parcel{Grams: 2500, Length: 200, Width: 10, Height: 10}, "national", 1800)
}

func TestSurchargeExamOncePerParcel(t *testing.T) {
	examWantQuote(t, Parcel{Grams: 1000, Length: 130, Width: 130, Height: 10}, "local", 950)
	examWantQuote(t, Parcel{Grams: 1000, Length: 130, Width: 140, Height: 150}, "local", 950)
}

func TestSurchargeExamExactly120(t *testing.T) {
	p := Parcel{Grams: 1000, Length: 120, Width: 120, Height: 120}
	examWantQuote(t, p, "local", 500)
	examWantQuote(t, p, "world", 1200)
}

func TestSurchargeExamWorldIs900(t *testing.T) {
	examWantQuote(t, Parcel{Grams: 2000, Length: 10, Width: 10, Height: 121}, "world", 3000)
	examWantQuote(t, Parcel{Grams: 1000, Length: 130, Width: 140, Height: 150}, "world", 2100)
}

func TestSurchargeExamUnknownZone(t *testing.T) {
	if _, err := Quote(Parcel{Grams: 1, Length: 200}, "mars"); !errors.Is(err, ErrUnknownZone) {
		t.Errorf("got %v", err)
	}
}
