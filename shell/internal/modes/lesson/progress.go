package lesson

import (
	"slices"
	"strings"

	"stompsh/shell/internal/connect/config"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/files/textfile"
)

// progressFile holds the name of each finished lesson, a line each.
const progressFile = "progress"

func lessonsDone() []string {
	// Without the file, nothing has been done.
	text, _ := textfile.Read(config.StatePath(progressFile), config.MaxFile)
	return strings.Fields(string(text))
}

func rememberDone(name string) error {
	done := lessonsDone()
	if slices.Contains(done, name) {
		return nil
	}
	return outfile.WriteState(config.StatePath(progressFile), []byte(strings.Join(append(done, name), "\n")+"\n"))
}
