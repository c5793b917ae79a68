package editor

import (
	"slices"
	"testing"
)

func TestAQuestionIsCutBetweenItsWords(t *testing.T) {
	var e Editor
	e.Start("Drain all of them? ", "yes please", nil)
	var got []string
	for _, row := range e.Picture(15, 24).Rows {
		got = append(got, row.Plain)
	}
	if want := []string{"Drain all of ", "them? yes pleas", "e"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}
