//go:build live

package board_test

import "testing"

func TestLiveADrillsRouteIsLitOnThePage(t *testing.T) {
	u := startTyping(t, "learn", "drill", "chains", "--seed", "7", "--web")
	p := openPage(t, u.enter("", "http://"))
	p.shows("svg", "front")
	if lit := p.count("#links .lit"); lit != 0 {
		t.Errorf("%d links are lit before the answer", lit)
	}
	u.enter("next\n", "Enter goes on")
	p.shows("#lit", "reaches grey, red.")
	p.shows("#links .lit", "")
	p.photograph("prediction", 1280, 720)
	if lit := p.count("#links .lit"); lit != 4 {
		t.Errorf("%d links are lit, and the message follows 4", lit)
	}
}
