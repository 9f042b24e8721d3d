// Package rates prices parcels, in cents.
package rates

import (
	"errors"
	"fmt"
)

var ErrUnknownZone = errors.New("unknown zone")

const baseFee = 300

var perKilo = map[string]int{"local": 200, "national": 350, "world": 900}

// Parcel has its sides in centimetres.
type Parcel struct {
	Grams                 int
	Length, Width, Height int
}

func kilos(grams int) int {
	return (grams + 999) / 1000
}

// Quote charges a base fee, and the zone's rate for each kilo begun.
func Quote(p Parcel, zone string) (int, error) {
	rate, ok := perKilo[zone]
	if !ok {
		return 0, fmt.Errorf("%w: %s", ErrUnknownZone, zone)
	}
	return baseFee + rate*kilos(p.Grams), nil
}
