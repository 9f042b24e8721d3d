package rates

import (
	"fmt"
	"math"
	"reflect"
	"testing"
)

func examWantRank(t *testing.T, offers, want []Offer) {
	t.Helper()
	if got := Rank(offers); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestRankExamPriceThenDays(t *testing.T) {
	examWantRank(t,
		[]Offer{{"a", 700, 1}, {"b", 300, 8}, {"c", 500, 4}, {"d", 500, 2}},
		[]Offer{{"b", 300, 8}, {"d", 500, 2}, {"c", 500, 4}, {"a", 700, 1}})
}

func TestRankExamFullTiesKeepTheirOrder(t *testing.T) {
	var offers, want []Offer
	for i := 0; i < 60; i++ {
		offers = append(offers, Offer{fmt.Sprint("c", 99-i), 100 * (3 - i%3), 2})
	}
	for cents := 100; cents <= 300; cents += 100 {
		for _, offer := range offers {
			if offer.Cents == cents {
				want = append(want, offer)
			}
		}
	}
	examWantRank(t, offers, want)
}

func TestRankExamLeavesTheInputAlone(t *testing.T) {
	offers := []Offer{{"air", 900, 1}, {"van", 400, 2}}
	Rank(offers)
	if want := []Offer{{"air", 900, 1}, {"van", 400, 2}}; !reflect.DeepEqual(offers, want) {
		t.Errorf("got %v, want %v", offers, want)
	}
}

func TestRankExamReturnsACopy(t *testing.T) {
	offers := []Offer{{"van", 400, 2}}
	Rank(offers)[0].Cents = 1
	if offers[0].Cents != 400 {
		t.Errorf("the input changed: %v", offers)
	}
}

func TestRankExamExtremePrices(t *testing.T) {
	examWantRank(t,
		[]Offer{{"a", math.MaxInt, 1}, {"b", -50, 1}},
		[]Offer{{"b", -50, 1}, {"a", math.MaxInt, 1}})
}

func TestRankExamNilGivesNil(t *testing.T) {
	examWantRank(t, nil, nil)
}

func TestRankExamEmptyGivesNothing(t *testing.T) {
	if got := Rank([]Offer{}); len(got) != 0 {
		t.Errorf("got %v", got)
	}
}
