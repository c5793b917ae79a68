package why

import (
	"context"
	"slices"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

// Loader adds to a snapshot the evidence that only some verdicts need.
type Loader interface {
	AddHistories(ctx context.Context, to *snapshot.Vhost, queues []string) error
	AddDeadLetterRoutes(ctx context.Context, to *snapshot.Vhost) error
}

// Judge gives the verdicts on some queues of a snapshot, once it has loaded the further evidence that they depend on.
func Judge(ctx context.Context, look Loader, vhost *snapshot.Vhost, names []string) ([]event.Diagnosis, error) {
	asked := map[string]bool{}
	addHistories := func() error {
		var wanted []string
		for _, name := range names {
			if !asked[name] && DependsOnHistory(vhost, *vhost.Queue(name)) {
				asked[name] = true
				wanted = append(wanted, name)
			}
		}
		return look.AddHistories(ctx, vhost, wanted)
	}
	if err := addHistories(); err != nil {
		return nil, err
	}
	diagnoses := DiagnoseEach(vhost, names)
	if !slices.ContainsFunc(diagnoses, DependsOnDeadLetters) {
		return diagnoses, nil
	}
	if err := look.AddDeadLetterRoutes(ctx, vhost); err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return vhost.Queue(name) == nil })
	// A queue that turns out to take dead letters needs its history too.
	if err := addHistories(); err != nil {
		return nil, err
	}
	return DiagnoseEach(vhost, names), nil
}

// DiagnoseEach is Diagnose for the named queues.
func DiagnoseEach(vhost *snapshot.Vhost, names []string) (all []event.Diagnosis) {
	for _, name := range names {
		all = append(all, Diagnose(vhost, *vhost.Queue(name)))
	}
	return all
}
