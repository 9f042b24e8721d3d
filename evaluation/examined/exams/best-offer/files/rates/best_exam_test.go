package rates

import (
	"reflect"
	"testing"
)

func examWantBest(t *testing.T, offers []Offer, maxDays int, want Offer) {
	t.Helper()
	if got, ok := Best(offers, maxDays); !ok || got != want {
		t.Errorf("got %v, %v, want %v", got, ok, want)
	}
}

func TestBestExamCheapestInTime(t *testing.T) {
	offers := []Offer{{"air", 900, 1}, {"barge", 100, 9}, {"van", 400, 3}, {"rail", 600, 2}}
	examWantBest(t, offers, 5, Offer{"van", 400, 3})
}

func TestBestExamLastDayCounts(t *testing.T) {
	offers := []Offer{{"air", 900, 1}, {"van", 400, 3}}
	examWantBest(t, offers, 3, Offer{"van", 400, 3})
	examWantBest(t, offers, 2, Offer{"air", 900, 1})
}

func TestBestExamQuickerWinsATie(t *testing.T) {
	offers := []Offer{{"barge", 400, 4}, {"van", 400, 2}, {"rail", 400, 3}}
	examWantBest(t, offers, 7, Offer{"van", 400, 2})
}

func TestBestExamFirstWinsAFullTie(t *testing.T) {
	offers := []Offer{{"air", 900, 1}, {"rail", 400, 2}, {"bike", 400, 2}, {"van", 400, 2}}
	examWantBest(t, offers, 7, Offer{"rail", 400, 2})
}

func TestBestExamFreeOffer(t *testing.T) {
	examWantBest(t, []Offer{{"collect", 0, 0}, {"van", 400, 2}}, 4, Offer{"collect", 0, 0})
}

func TestBestExamSameDay(t *testing.T) {
	examWantBest(t, []Offer{{"van", 400, 1}, {"bike", 800, 0}}, 0, Offer{"bike", 800, 0})
}

func TestBestExamNone(t *testing.T) {
	for _, offers := range [][]Offer{nil, {}, {{"van", 400, 3}, {"barge", 100, 9}}} {
		if got, ok := Best(offers, 2); ok {
			t.Errorf("%v: got %v", offers, got)
		}
	}
}

func TestBestExamLeavesTheSliceAlone(t *testing.T) {
	offers := []Offer{{"barge", 500, 9}, {"air", 900, 1}, {"van", 400, 2}}
	want := append([]Offer(nil), offers...)
	Best(offers, 3)
	if !reflect.DeepEqual(offers, want) {
		t.Errorf("got %v, want %v", offers, want)
	}
}
