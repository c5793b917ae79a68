package suite

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

// watchEvery is how often the files are looked at. Asking works on mounted and shared folders too, which send no notices.
const watchEvery = 300 * time.Millisecond

// Watch calls run, and calls it again whenever a script or a file that it has read changes, until a signal comes.
func (s *Suite) Watch(ctx context.Context, paths []string, run func() error) error {
	if slices.Contains(paths, "-") {
		return fail.Usage("--watch reads the scripts again, so they must be files")
	}
	out := s.Env.Printer()
	var restless map[string]bool
	for first := true; ; first = false {
		s.watched = s.watched.next()
		if s.Definitions != "" {
			s.watched.Named(s.Definitions)
		}
		scripts := s.scriptsNow(paths)
		err := run()
		switch {
		case ctx.Err() != nil, first && fail.Is[fail.UsageError](err):
			return err // A mistake on the command line is not mended by saving a file.
		case err != nil && !fail.Is[fail.Reported](err):
			out.Emit(fail.Describe(err))
		}
		restless = s.watched.forgetOwn(restless)
		out.Emit(event.Note{Text: "watching " + wording.Count(s.watched.count(), "file") + "; Ctrl-C ends it"})
		if err := out.Flush(); err != nil {
			return err
		}
		changed, err := s.awaitChange(ctx, paths, scripts)
		if err != nil {
			return fail.Reported(fail.StatusOf(err))
		}
		out.Emit(event.Note{Text: "changed: " + wording.Fold(changed, 3)})
		_ = out.Flush() // The next one reports any error.
	}
}

// scriptsNow returns nil if they cannot be listed, which the next run reports.
func (s *Suite) scriptsNow(paths []string) []string {
	finder, err := s.scripts(paths)
	if err != nil {
		return nil
	}
	return finder.files
}

// awaitChange returns the files that have changed, come or gone, once an editor has finished saving them.
func (s *Suite) awaitChange(ctx context.Context, paths, scripts []string) ([]string, error) {
	var earlier map[string]stamp
	for {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(watchEvery):
		}
		changed := s.watched.changes()
		for _, file := range s.scriptsNow(paths) {
			if !slices.Contains(scripts, file) && !s.watched.written[shortest(file)] {
				changed[shortest(file)] = stampOf(file)
			}
		}
		if len(changed) > 0 && maps.Equal(changed, earlier) {
			return slices.Sorted(maps.Keys(changed)), nil
		}
		earlier = changed
	}
}

// stamp changes with its file. That of a missing file is zero.
type stamp struct{ size, modified int64 }

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

// watchList is the interp.FileUses of one run.
type watchList struct {
	mu sync.Mutex // guards the rest while scripts run
	// stamps holds each file as it was when it was first named, so that an edit during the run is not missed.
	stamps  map[string]stamp
	written map[string]bool
}

// next returns the list for a new run. It keeps the files, since a run that fails early does not get to name them all.
func (w *watchList) next() *watchList {
	next := &watchList{stamps: map[string]stamp{}, written: map[string]bool{}}
	if w != nil {
		for path := range w.stamps {
			next.Named(path)
		}
	}
	return next
}

// shortest gives a file one name, however it is reached: relative, if it is in the working folder.
func shortest(path string) string {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	folder, _ := os.Getwd() // Without it, Rel fails.
	if relative, err := filepath.Rel(folder, absolute); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return absolute
}

// count leaves out the names at which there is no file.
func (w *watchList) count() (files int) {
	for _, s := range w.stamps {
		if s != (stamp{}) {
			files++
		}
	}
	return files
}

// Named starts watching a file.
func (w *watchList) Named(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	file, _, _ := strings.Cut(path, "#") // A schema's name may point inside its file.
	for _, name := range []string{shortest(path), shortest(file)} {
		if _, known := w.stamps[name]; !known {
			w.stamps[name] = stampOf(name)
		}
	}
}

// Written marks a file as the run's own.
func (w *watchList) Written(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written[shortest(path)] = true
}

// excusePrograms returns an observer that keeps what changes during an exec or a start from counting as an edit.
func (w *watchList) excusePrograms() interp.Observer {
	var before map[string]stamp
	runsProgram := func(st *interp.Step) bool { return st.Has(interp.Reaches) && st.Entry.Declares("PROGRAM") }
	return interp.Hooks{
		Before: func(st *interp.Step, _ *link.Conn) {
			if runsProgram(st) {
				before = w.changes()
			}
		},
		After: func(_ context.Context, outcome interp.Outcome) {
			if !runsProgram(outcome.Step) {
				return
			}
			after := w.changes()
			w.mu.Lock()
			defer w.mu.Unlock()
			for path, now := range after {
				if earlier, edited := before[path]; !isScript(path) && (!edited || earlier != now) {
					w.stamps[path] = now
				}
			}
		},
	}
}

func (w *watchList) changes() map[string]stamp {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed := map[string]stamp{}
	for path, before := range w.stamps {
		if now := stampOf(path); now != before {
			changed[path] = now
		}
	}
	return changed
}

// forgetOwn stops watching the files that steps have written. What a running service writes cannot be told from an edit,
// so a file other than a script is taken for a service's once it has changed during two runs in a row.
// It takes those that changed during the run before, and returns those of this one.
func (w *watchList) forgetOwn(restless map[string]bool) map[string]bool {
	maps.DeleteFunc(w.stamps, func(path string, _ stamp) bool { return w.written[path] })
	during := map[string]bool{}
	for path, now := range w.changes() {
		during[path] = !isScript(path)
		if restless[path] {
			w.stamps[path] = now
		}
	}
	return during
}
