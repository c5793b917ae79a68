package expect

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/session/match/golden"
	"stompsh/shell/internal/text/wording"
)

// snapshotCheck is a step's --snapshot. It is no part of the filter: under test --update there is nothing to compare with,
// and the step must choose the same message then as it does later. A nil one passes any message.
type snapshotCheck struct {
	*golden.Snapshot
	call   *interp.Call
	filter *match.Filter
}

// checkSnapshotFlags finds what is wrong with --snapshot and --ignore, as far as they have no variables.
func checkSnapshotFlags(c *params.Call) error {
	if c.Has("ignore") && !c.Has("snapshot") {
		return errors.New("--ignore goes with --snapshot; to ignore a field in --like, leave it out")
	}
	for _, word := range c.Words("ignore") {
		if text, literal := word.Literal(); literal {
			if _, err := golden.ParsePath(text); err != nil {
				return err
			}
		}
	}
	return nil
}

func snapshotOf(call *interp.Call, filter *match.Filter) (*snapshotCheck, error) {
	if !call.Has("snapshot") {
		return nil, nil
	}
	var ignored []golden.Path
	for _, text := range call.Texts("ignore") {
		path, err := golden.ParsePath(text)
		if err != nil {
			return nil, fail.AsUsage(err)
		}
		ignored = append(ignored, path)
	}
	if name := call.Text("snapshot"); name == "" || name == "-" {
		return nil, fail.Usage("--snapshot needs the name of a file")
	}
	if err := checkSnapshotName(call); err != nil {
		return nil, err
	}
	snapshot, err := golden.Load(call.Path(call.Text("snapshot")), ignored)
	return &snapshotCheck{snapshot, call, filter}, err
}

// checkSnapshotName keeps a value from choosing the folder, since test --update overwrites the file.
// Only a variable that starts the name may do that, and only one that was given to the run.
func checkSnapshotName(call *interp.Call) error {
	isDots := func(segment string) bool { return segment == "." || segment == ".." }
	word := slices.DeleteFunc(slices.Clone(call.Words("snapshot")[0]), func(p syntax.Part) bool { return p.Text == "" })
	for i, part := range word {
		if !part.Variable {
			continue
		}
		value, err := part.Value(call.Lookup())
		if err != nil {
			return fail.AsUsage(err)
		}
		if i == 0 && call.IsGivenToRun(part.Text, value) {
			continue
		}
		if i == 0 && !filepath.IsLocal(value) || slices.ContainsFunc(strings.Split(filepath.ToSlash(value), "/"), isDots) {
			return fail.Usage("--snapshot: the value of ${%s} would lead to another folder; write the folder in the step", part.Text)
		}
	}
	return nil
}

// check compares a message's body with the snapshot or, under test --update, records it. what names the message.
func (s *snapshotCheck) check(m event.Message, what string) error {
	if s == nil {
		return nil
	}
	failure := &fail.Unmet{Want: what + " to be as in the snapshot " + s.Path, Mismatched: m.N}
	text, err := s.filter.Decode(m)
	if err != nil {
		failure.Got = "a body that cannot be decoded: " + err.Error()
		return failure
	}
	if update := s.call.SnapshotUpdate(); update != nil {
		for _, path := range s.Idle(text) {
			s.call.Warn("--ignore %s names nothing in %s", path, what)
		}
		s.call.Writes(s.Path)
		return update.Record(s.Snapshot, text, s.call.Pos(), s.call.Secrets())
	}
	if !s.Exists {
		failure.Got = "there is no such file"
		failure.Causes = []string{"to make it, run the script with: stompsh test --update"}
		return failure
	}
	differences := s.Differences(text, s.filter.Root())
	if differences == nil {
		return nil
	}
	failure.Got = wording.Count(len(differences), "difference")
	failure.Causes = match.Marked(differences)
	for _, path := range s.Idle(text) {
		failure.Causes = append(failure.Causes, "--ignore "+path+" names nothing in it")
	}
	failure.Causes = append(failure.Causes, "if the change is meant, run the script with: stompsh test --update")
	return failure
}

// String returns the end of a sentence about a step that has passed.
func (s *snapshotCheck) String() string {
	if s == nil {
		return ""
	}
	return ", as in " + s.call.Text("snapshot")
}
