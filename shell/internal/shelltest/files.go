package shelltest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func Write(t TB, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func Read(t TB, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// InFolder makes a folder of files the current one. Each name is followed by its text.
func InFolder(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		Write(t, files[i], files[i+1])
	}
}

func Glob(t *testing.T, patterns ...string) (files []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		if len(found) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		files = append(files, found...)
	}
	return files
}

func ModeOf(t *testing.T, path string) os.FileMode { return OrFatal(os.Stat(path))(t).Mode().Perm() }

func BodiesIn(t *testing.T, path string) map[string]int {
	bodies := map[string]int{}
	for line := range strings.Lines(Read(t, path)) {
		var record struct{ Body string }
		OrFatal(0, json.Unmarshal([]byte(line), &record))(t)
		bodies[record.Body]++
	}
	return bodies
}

// startFolder is the folder of the package under test. It is read before any test can leave it.
var startFolder, _ = os.Getwd()

// InRepo returns the absolute form of a path that starts at the top of the repository.
func InRepo(path string) string {
	for top := startFolder; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Stat(filepath.Join(top, "go.mod")); err == nil {
			return filepath.Join(top, path)
		}
	}
	panic("there is no go.mod above " + startFolder)
}

// RepoFiles is Glob for patterns that start at the top of the repository.
func RepoFiles(t *testing.T, patterns ...string) (files []string) {
	t.Helper()
	for _, pattern := range patterns {
		files = append(files, Glob(t, InRepo(pattern))...)
	}
	return files
}
