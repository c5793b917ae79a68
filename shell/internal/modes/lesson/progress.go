package lesson

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"stompsh/shell/internal/board/class"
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

// inClass is how a class knows the lesson.
func (l *lesson) inClass() class.Lesson {
	return class.Lesson{Name: cmp.Or(l.progressKey, filepath.Base(l.name)), Number: l.number, Title: l.title}
}

// marksOf returns a course as a class knows it, with the learner's ticks.
func marksOf(course []*lesson) []class.Mark {
	done := lessonsDone()
	var marks []class.Mark
	for _, l := range course {
		marks = append(marks, class.Mark{Lesson: l.inClass(), Finished: slices.Contains(done, l.progressKey)})
	}
	return marks
}
