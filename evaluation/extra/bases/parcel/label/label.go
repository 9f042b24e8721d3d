// Package label prints address labels.
package label

import (
	"fmt"
	"strings"

	"example.com/parcel/rates"
)

type Address struct {
	Name, Street, Town, Postcode string
}

// Render gives the label's text, with the postage paid.
func Render(to Address, p rates.Parcel, zone string) (string, error) {
	cents, err := rates.Quote(p, zone)
	if err != nil {
		return "", err
	}
	lines := []string{to.Name}
	lines = append(lines, to.Street, strings.ToUpper(to.Town), Postcode(to.Postcode))
	lines = append(lines, fmt.Sprintf("Paid %d.%02d", cents/100, cents%100))
	return strings.Join(lines, "\n") + "\n", nil
}

// Postcode puts a postcode in capitals, with one space before its last three characters.
func Postcode(raw string) string {
	code := strings.ToUpper(strings.ReplaceAll(raw, " ", ""))
	cut := len(code) - 3
	return code[:cut] + " " + code[cut:]
}
