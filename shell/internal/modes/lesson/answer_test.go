package lesson

import (
	"testing"

	"stompsh/shell/internal/commands"
)

func TestAnswersAreFoundAmongWords(t *testing.T) {
	for typed, want := range map[string]bool{
		"Wait.": true, "/queue/wait": true, "the wait queue": true,
		"not wait": false, "wait or work": false, "peek wait": false, "waiter": false,
	} {
		if got, _ := findAnswer(commands.Table(), typed, []string{"wait"}); got != want {
			t.Errorf("%q is right: %v", typed, got)
		}
	}
}

func TestSeveralGuessesAreNoAnswer(t *testing.T) {
	for typed, want := range map[string]bool{"2": true, "2 of the 4": true, "1 2 3 4": false, "2, 3": false} {
		if got, _ := findAnswer(commands.Table(), typed, []string{"2", "two"}); got != want {
			t.Errorf("%q is right: %v", typed, got)
		}
	}
}
