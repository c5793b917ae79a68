package diagnose

import (
	"context"
	"slices"

	"stompsh/shell/internal/analysis/why"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

// judge gives the verdicts on some queues of a snapshot, once it has loaded the further evidence that they depend on.
func judge(ctx context.Context, look inspect.Vhost, vhost *snapshot.Vhost, names []string) ([]event.Diagnosis, error) {
	asked := map[string]bool{}
	addHistories := func() error {
		var wanted []string
		for _, name := range names {
			if !asked[name] && why.DependsOnHistory(vhost, *vhost.Queue(name)) {
				asked[name] = true
				wanted = append(wanted, name)
			}
		}
		return look.AddHistories(ctx, vhost, wanted)
	}
	if err := addHistories(); err != nil {
		return nil, err
	}
	diagnoses := diagnose(vhost, names)
	if !slices.ContainsFunc(diagnoses, why.DependsOnDeadLetters) {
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
	return diagnose(vhost, names), nil
}

func diagnose(vhost *snapshot.Vhost, names []string) (all []event.Diagnosis) {
	for _, name := range names {
		all = append(all, why.Diagnose(vhost, *vhost.Queue(name)))
	}
	return all
}
