//go:build live

package coverage_test

import (
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// inShop returns the flags for a vhost of the test's own that holds shop.json.
func inShop(t *testing.T, protocol string) []string {
	args, vhost := shelltest.InOwnVhost(t)
	shelltest.Run("import "+shop(), args...).Want(t, 0)
	return append(shelltest.WithAPI(t, protocol), "--vhost", vhost)
}

func TestLiveJourneys(t *testing.T) {
	for _, protocol := range []string{"AMQP", "STOMP"} {
		args := inShop(t, protocol)
		overAMQP := append(shelltest.WithAPI(t, "AMQP"), args[len(args)-2:]...)
		for _, j := range journeys {
			if protocol == "STOMP" && (strings.Contains(j.script, "bind") || j.name == "refused") {
				continue
			}
			t.Run(protocol+"/"+j.name, func(t *testing.T) {
				report := measure(t, []string{j.script}, args...)
				wantNames(t, named(report, "true"), j.covered)
				if report.Get("exact").Bool() || named(report, "false") != nil || !slices.Contains(named(report, "null"), "lone/one") {
					t.Errorf("what was not seen must be unknown, but: %s", report)
				}
			})
			shelltest.Run("for q in billing refunds parked unrouted log\nqueue purge ${q}\nend", overAMQP...).Want(t, 0)
		}
	}
}

func TestLiveScaffoldingAndRunsSideBySide(t *testing.T) {
	args, _ := shelltest.InOwnVhost(t)
	const script = "queue declare q.${run}\nbind amq.topic q.${run} k.${run}\nsend /topic/k.${run} x\nsleep 200ms"
	report := measure(t, []string{scaffolding + "sleep 200ms", script, script}, append(args, "--jobs", "3")...)
	wantNames(t, named(report, "true"), "q.${run} amq.topic>q.${run}:k.${run}")
	wantNames(t, named(report, "null"), "shared")
}

func TestLiveAServiceCountsWhereItIsHeard(t *testing.T) {
	args, _ := shelltest.InOwnVhost(t)
	report := measure(t, []string{withService(t)}, args...)
	wantNames(t, named(report, "true"), "events>heard:heard heard")
	wantNames(t, named(report, "null"), "events>unheard:unheard unheard events>unused:unused unused")
}

func TestLiveWithoutTheAPI(t *testing.T) {
	_, vhost := shelltest.InOwnVhost(t)
	shelltest.InFolder(t, "a.stomp", "queue declare q x-dead-letter-exchange=amq.fanout\nbind amq.topic q a --allow-diversion\nbind amq.topic q b --allow-diversion\nsend /topic/a x", "b.stomp", "send /topic/a x")
	shelltest.Run("", "test", "a.stomp", "--coverage", "-b", shelltest.Live(t, "AMQP"), "--vhost", vhost, "--api", "none").
		Want(t, 0, "not seen", "at least 1 of 2 bindings, 1 of 1 queue, 0 of 1 dead-letter route", "without the management API").Lacks(t, "not covered")
	shelltest.Run("", "test", "b.stomp", "--coverage", "-b", shelltest.Live(t, "ACTIVEMQ")).Want(t, 0, "coverage: unknown")
}

func TestLiveCoverageOnlyReads(t *testing.T) {
	args := inShop(t, "AMQP")
	report := measure(t, []string{"queues"}, append(args, "--read-only")...)
	if parts := report.Get("parts.#").Int(); parts != 19 || report.Get("gaps").Exists() {
		t.Errorf("%d parts in %s", parts, report)
	}
}
