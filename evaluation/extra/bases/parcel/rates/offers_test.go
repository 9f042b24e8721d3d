package rates

import (
	"reflect"
	"testing"
)

func carriers(offers []Offer) []string {
	var names []string
	for _, offer := range offers {
		names = append(names, offer.Carrier)
	}
	return names
}

func TestRank(t *testing.T) {
	got := carriers(Rank([]Offer{{"air", 900, 1}, {"barge", 400, 9}, {"van", 400, 2}}))
	want := []string{"van", "barge", "air"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
