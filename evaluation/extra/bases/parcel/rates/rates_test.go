package rates

import (
	"errors"
	"testing"
)

func TestQuote(t *testing.T) {
	tests := []struct {
		name   string
		parcel Parcel
		zone   string
		want   int
	}{
		{"one kilo", Parcel{Grams: 1000}, "local", 500},
		{"a kilo begun", Parcel{Grams: 1200}, "national", 1000},
		{"abroad", Parcel{Grams: 3000}, "world", 3000},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, err := Quote(tt.parcel, tt.zone)
			if err != nil {
				t.Fatal(err)
			}
			if got != tt.want {
				t.Errorf("got %d, want %d", got, tt.want)
			}
		})
	}
}

func TestQuoteUnknownZone(t *testing.T) {
	if _, err := Quote(Parcel{Grams: 1}, "moon"); !errors.Is(err, ErrUnknownZone) {
		t.Errorf("got %v", err)
	}
}
