package suite

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"stompsh/scripts"
	"stompsh/shell/internal/session/interp"
)

// scriptFinder gathers the scripts behind the paths that test and compare are given.
type scriptFinder struct {
	files       []string
	brokenLinks []string
	// folders are those that have been searched, so that a cycle of links ends.
	folders []fs.FileInfo
}

func isScript(path string) bool { return strings.EqualFold(filepath.Ext(path), ".stomp") }

func (f *scriptFinder) add(path string) error {
	if name, shipped := strings.CutPrefix(path, interp.BuiltIn); shipped {
		return fs.WalkDir(scripts.Files, name, func(found string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && (found == name || isScript(found)) {
				f.files = append(f.files, interp.BuiltIn+found)
			}
			return err
		})
	}
	if err := interp.CheckNotURL(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return f.search(path, info)
	}
	f.files = append(f.files, path)
	return nil
}

// search follows links, to folders too.
func (f *scriptFinder) search(folder string, info fs.FileInfo) error {
	if slices.ContainsFunc(f.folders, func(seen fs.FileInfo) bool { return os.SameFile(seen, info) }) {
		return nil
	}
	f.folders = append(f.folders, info)
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		target, err := os.Stat(path)
		switch {
		case err == nil && target.IsDir():
			if err := f.search(path, target); err != nil {
				return err
			}
		case isScript(path):
			f.files = append(f.files, path) // If it cannot be read, it fails as a script.
		case err != nil:
			f.brokenLinks = append(f.brokenLinks, path)
		}
	}
	return nil
}

// isExcluded reports whether a glob matches any run of a path's parts.
func isExcluded(file string, globs []string) bool {
	parts := strings.Split(filepath.ToSlash(filepath.Clean(file)), "/")
	for _, glob := range globs {
		glob = strings.TrimSuffix(strings.TrimPrefix(filepath.ToSlash(filepath.Clean(glob)), "**/"), "/**")
		length := strings.Count(glob, "/") + 1
		for start := 0; start+length <= len(parts); start++ {
			// The globs have been checked.
			if matches, _ := path.Match(glob, strings.Join(parts[start:start+length], "/")); matches {
				return true
			}
		}
	}
	return false
}
