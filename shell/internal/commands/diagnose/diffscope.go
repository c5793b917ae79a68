package diagnose

import (
	"context"
	"maps"
	"slices"
	"strings"

	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/snapshot"
)

// scope is what a diff compares beside the topology.
type scope struct {
	compared snapshot.Part
	// omitted describes what a file says nothing of, and hidden what should have been compared but cannot be seen.
	omitted, hidden []string
}

// scopeOf holds a broker only to the sections that a file has. Between two files, an absent section is an empty one.
func scopeOf(before, after *side, whole bool) scope {
	s := scope{compared: snapshot.Administration}
	if !whole {
		s.compared &^= snapshot.Globals
	}
	if (before.file == nil) == (after.file == nil) {
		return s
	}
	file := before
	if after.file != nil {
		file = after
	}
	s.omitted = s.dropGaps(file)
	return s
}

// addAdministration loads a broker's share of the scope, and takes out of the scope what the broker hides.
func (s *side) addAdministration(ctx context.Context, in *scope) error {
	if s.file != nil {
		return nil
	}
	if err := inspect.AddAdministration(ctx, s.target, s.Snapshot, in.compared); err != nil {
		return err
	}
	for _, gap := range in.dropGaps(s) {
		in.hidden = append(in.hidden, s.label+" hides its "+gap)
	}
	return nil
}

// dropGaps stops comparing the parts that a side does not have whole. It returns a clause for each reason, which names those parts.
func (s *scope) dropGaps(of *side) (clauses []string) {
	byReason := map[string][]string{}
	for part := range s.compared.Each() {
		if at := slices.IndexFunc(of.Vhosts, func(v *snapshot.Vhost) bool { return v.Lacks(part) != "" }); at >= 0 {
			s.compared &^= part
			why := of.Vhosts[at].Lacks(part)
			byReason[why] = append(byReason[why], part.String())
		}
	}
	for _, why := range slices.Sorted(maps.Keys(byReason)) {
		clauses = append(clauses, strings.Join(byReason[why], ", ")+", since "+why)
	}
	return clauses
}
