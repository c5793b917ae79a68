package lesson_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// firstLessons are the names under which the first release kept its lessons' ticks, in their order.
var firstLessons = strings.Fields("frames workers broadcast direct topics headers acks dead-letters exchanges requests " +
	"durability order missing-orders half-the-mail vanishing-jobs")

func TestTheFirstProgressFileKeepsItsMeaning(t *testing.T) {
	config := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", config)
	file := filepath.Join(config, "stompsh", "progress")
	shelltest.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	ticked := func() (numbers []int) {
		for _, l := range shelltest.EventsOf(shelltest.Run("", "learn", "-o", "json").Want(t, 0).Text, "lesson") {
			if l.Get("done").Bool() {
				numbers = append(numbers, int(l.Get("number").Int()))
			}
		}
		return numbers
	}
	for i, name := range firstLessons {
		shelltest.Write(t, file, name+"\n")
		if got := ticked(); !slices.Equal(got, []int{i + 1}) {
			t.Errorf("%s ticks the lessons %v", name, got)
		}
	}

	// A later tick is added in the same form, and one of a teacher's own course is not taken for the shipped lesson of that name.
	const before = "frames\nbroadcast\n"
	shelltest.Write(t, file, before)
	shelltest.Run("", "learn").Want(t, 0, "Next: stompsh learn 2")
	own := filepath.Join(t.TempDir(), "own")
	shelltest.NoError(t, os.Mkdir(own, 0o700))
	shelltest.Write(t, filepath.Join(own, "1-workers.lesson"), "# Mine\nqueue declare q")
	shelltest.Run("", "learn", own, "1").Want(t, 0, "finished: Mine")
	if got := shelltest.Read(t, file); got != before+"own/workers\n" || !slices.Equal(ticked(), []int{1, 3}) {
		t.Errorf("the file holds %q, which ticks %v", got, ticked())
	}
}
