package suite

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

// This file decides which scripts and tests are meant, and lists them.

// scripts returns the named files, and the .stomp files under the named folders, but for those that are excluded.
func (s *Suite) scripts(paths []string) (*scriptFinder, error) {
	for _, glob := range s.Exclude {
		if _, err := filepath.Match(glob, ""); err != nil {
			return nil, fail.Usage("--exclude %s: %w", glob, err)
		}
	}
	finder := &scriptFinder{}
	for _, path := range paths {
		if err := finder.add(path); err != nil {
			return nil, fail.AsUsage(err)
		}
	}
	seen := map[string]bool{}
	finder.files = slices.DeleteFunc(finder.files, func(file string) bool {
		repeat := seen[filepath.Clean(file)]
		seen[filepath.Clean(file)] = true
		return repeat || isExcluded(file, s.Exclude)
	})
	return finder, nil
}

// find returns the scripts that --run matches, by their paths or by any of their tests.
func (s *Suite) find(paths []string) (files []string, err error) {
	if s.pattern, err = regexp.Compile(s.Pattern); err != nil {
		return nil, fail.Usage("--run: %w", err)
	}
	finder, err := s.scripts(paths)
	if err != nil {
		return nil, err
	}
	out := s.Env.Printer()
	for _, link := range finder.brokenLinks {
		out.Emit(event.Note{Text: link + " is a link that leads nowhere, so any scripts behind it are not run"})
	}
	var unreadable []string
	for _, file := range finder.files {
		if s.wantsFile(file) {
			files = append(files, file)
			continue
		}
		script, err := s.load(file)
		switch {
		case err != nil:
			unreadable = append(unreadable, file)
		case len(s.wantedTests(file, script)) > 0:
			files = append(files, file)
		}
	}
	if len(unreadable) > 0 {
		out.Emit(event.Note{Text: "--run has not looked at the tests of " + wording.Fold(unreadable, 3) + ", for a mistake that --check shows"})
	}
	if len(files) == 0 {
		return nil, s.nothingMatches(paths)
	}
	return files, nil
}

func (s *Suite) nothingMatches(paths []string) error {
	return fail.Usage("there is no .stomp file in %s%s%s%s", strings.Join(paths, ", "),
		wording.If(s.Pattern != "", " that matches %s", s.Pattern), wording.If(s.Exclude != nil, " that is not excluded"),
		wording.If(s.Pattern != "", ", and no such test; --list shows their names"))
}

func (s *Suite) wantsFile(file string) bool { return s.pattern.MatchString(filepath.ToSlash(file)) }

// wantsTest also tries the whole line that --list prints.
func (s *Suite) wantsTest(file, name string) bool {
	return s.wantsFile(file) || s.pattern.MatchString(name) || s.pattern.MatchString(filepath.ToSlash(file)+": "+name)
}

// wantedTests returns the names of a script's tests that --run matches, or may match once their table has been read.
func (s *Suite) wantedTests(file string, script *interp.Script) (names []string) {
	seen := namer{}
	for _, test := range script.Tests() {
		if name := seen.name(test); test.Unread || s.wantsTest(file, name) {
			names = append(names, name)
		}
	}
	return names
}

// load reads a script. Standard input can be read only once, so that one is kept.
func (s *Suite) load(file string) (*interp.Script, error) {
	loader := s.Env.Table.NewLoader()
	if s.watched != nil {
		s.watched.Named(file)
		loader.Files = s.watched
	}
	if file != "-" {
		return loader.LoadArgument(file, nil)
	}
	if s.piped == nil && s.pipedErr == nil {
		s.piped, s.pipedErr = loader.LoadArgument(file, s.Env.Stdin)
	}
	return s.piped, s.pipedErr
}

// List prints the tests, and the scripts that have none. It runs nothing.
func (s *Suite) List(paths []string) error {
	files, err := s.find(paths)
	if err != nil {
		return err
	}
	out := s.Env.Printer()
	var broken error
	for _, file := range files {
		script, err := s.load(file)
		if err != nil {
			out.Emit(fail.Describe(err))
			broken = fail.Reported(fail.StatusUsage)
			continue
		}
		names := s.wantedTests(file, script)
		if len(names) == 0 {
			out.Emit(event.Listed{File: file})
		}
		for _, name := range names {
			out.Emit(event.Listed{File: file, Test: name})
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return broken
}
