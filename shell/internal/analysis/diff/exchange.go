package diff

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

// RoutesFrom returns the changes in where one exchange routes, for the queues that before has.
// If there are topic patterns, it looks only at the keys that fit one of them.
//
// It tries a key of every kind that the bindings tell apart, so it suits small topologies only.
// Where that is too much work it returns an error, and never an empty result.
func RoutesFrom(ctx context.Context, before, after *snapshot.Vhost, exchange string, scope []string) ([]event.RouteChange, error) {
	keys, err := keysToTry(before, after, exchange, scope)
	if err != nil {
		return nil, err
	}
	headerSets, err := headersToTry(before, after, exchange)
	if err != nil {
		return nil, err
	}
	s := &search{Report: &Report{}, before: before, after: after, found: map[outcome]bool{}}
	for _, headers := range headerSets {
		for _, key := range keys {
			m := &broker.Message{Exchange: exchange, RoutingKey: key, Properties: broker.Properties{Headers: headers}}
			if err := s.try(ctx, m); err != nil {
				return nil, err
			}
			if s.exhausted() {
				return nil, errTooIntricate
			}
		}
	}
	return slices.DeleteFunc(s.Routes, func(c event.RouteChange) bool { return before.Queue(c.Queue) == nil }), nil
}

func keysToTry(before, after *snapshot.Vhost, exchange string, scope []string) (keys []string, _ error) {
	var all patterns
	for _, key := range scope {
		all = append(all, patternOf(key, true))
	}
	for _, v := range []*snapshot.Vhost{before, after} {
		for _, x := range v.Reachable(exchange) {
			kind := v.TypeOf(x)
			if kind == broker.Fanout || kind == broker.Headers {
				continue
			}
			for _, b := range v.BindingsFrom(x) {
				all = append(all, patternOf(b.Key, kind == broker.Topic))
			}
		}
	}
	samples, err := all.sampleKeys()
	isOfScope := func(index int) bool { return index < len(scope) }
	for _, key := range samples {
		if len(scope) == 0 || slices.ContainsFunc(key.matches, isOfScope) {
			keys = append(keys, key.text)
		}
	}
	return keys, err
}

// headersToTry returns each way to meet one binding, or none, at every headers exchange of both topologies.
func headersToTry(before, after *snapshot.Vhost, exchange string) ([]broker.Table, error) {
	sets := []broker.Table{nil}
	for _, v := range []*snapshot.Vhost{before, after} {
		for _, x := range v.Reachable(exchange) {
			if v.TypeOf(x) != broker.Headers {
				continue
			}
			earlier := sets
			for _, b := range v.BindingsFrom(x) {
				sets = append(sets, joinHeaders(earlier, leastHeaders(b.Arguments))...)
				if len(sets) > maxWork {
					return nil, errTooIntricate
				}
			}
		}
	}
	// The fewer headers an example has, the plainer it is.
	slices.SortStableFunc(sets, func(a, b broker.Table) int { return len(a) - len(b) })
	return sets, nil
}

// joinHeaders returns each of the sets with each of the additions. Where both have a name, the addition's value is taken.
func joinHeaders(sets, additions []broker.Table) (joined []broker.Table) {
	for _, addition := range additions {
		for _, set := range sets {
			for _, header := range addition {
				set = set.Without(header.Name)
			}
			joined = append(joined, slices.Concat(set, addition))
		}
	}
	return joined
}
