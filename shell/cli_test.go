package shell

import (
	"path/filepath"
	"testing"
)

func TestAddressWithoutSchemeKeepsItsPassword(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.json")
	write(t, file, `{"queues": []}`)
	for _, address := range []string{"app:s3cret@rabbit", "app:s3cret@rabbit.example:15672", "app:s3cret/x@rabbit"} {
		for _, before := range [][]string{{"diff", file}, {"lint"}, {"import"}, {}} {
			stompsh("", append(before, address)...).want(t, 2, "URL").lacks(t, "s3cret")
		}
	}
}

func TestCommandLineHelpPresentsTheThreeJobs(t *testing.T) {
	stompsh("", "--help").want(t, 0, "\nDebug: ", "\nTest: ", "\nTeach: ")
	stompsh("", "help", "commands").want(t, 0, "subscribe, unsubscribe")
}
