package rates

import "sort"

type Offer struct {
	Carrier string
	Cents   int
	Days    int
}

// Rank returns the offers cheapest first; the quicker one wins a tie.
func Rank(offers []Offer) []Offer {
	ranked := append([]Offer(nil), offers...)
	sort.SliceStable(ranked, func(i, j int) bool {
		if ranked[i].Cents != ranked[j].Cents {
			return ranked[i].Cents < ranked[j].Cents
		}
		return ranked[i].Days < ranked[j].Days
	})
	return ranked
}
