package connect_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"stompsh/shell/internal/commands/commandtest"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/save"
)

// others is what other clients have on the broker.
const others = `
send orders one --count 12
queue declare empty
exchange declare bound topic
bind bound orders k
exchange declare unbound topic
queue declare busy
subscribe busy
queue declare brief --auto-delete
exchange declare spare fanout
exchange declare routed topic alternate-exchange=spare
bind routed orders covered
exchange declare hashed x-consistent-hash
exchange declare fleeting topic --auto-delete
queue declare careful
policy set letters ^careful dead-letter-exchange=spare
policy set above ^orders max-length=100 --priority 1
policy set below ^orders max-length=2
listen --amqp 0 --stomp 0 --http 0 --quiet
`

// onLive runs a test on the shell's own engine, which it reaches as a live broker, over a protocol and with or without the API.
func onLive(t *testing.T, protocol string, withAPI bool, test func(*commandtest.Shell)) {
	commandtest.With(t, others, func(sh *commandtest.Shell) {
		connect := "connect live ${listen." + protocol + "}"
		if withAPI {
			connect += " --api ${listen.http}"
		}
		sh.Run(connect + "\nuse live")
		test(sh)
	})
}

// answer has the shell reply to every question, and returns where the questions are collected.
func answer(sh *commandtest.Shell, reply string) *strings.Builder {
	var asked strings.Builder
	sh.Ask = func(_ context.Context, question string) (string, error) {
		asked.WriteString(question)
		return reply, nil
	}
	return &asked
}

// picture leaves out the queues' rates, which change as time passes.
func picture(sh *commandtest.Shell) string {
	sh.Run("@main queues\n@main exchanges\n@main bindings\n@main policies")
	for _, e := range sh.Events {
		listing, _ := e.(event.Listing)
		for i, row := range listing.Rows {
			if q, isQueue := row.(event.Queue); isQueue {
				q.Rates = event.Rates{}
				listing.Rows[i] = q
			}
		}
	}
	return printed(sh)
}

func printed(sh *commandtest.Shell) string {
	var text strings.Builder
	for _, e := range sh.Events {
		text.WriteString(strings.Join(render.Lines(e), "\n"))
	}
	return text.String()
}

func TestThePromptAsksBeforeItTouchesWhatOthersUse(t *testing.T) {
	onLive(t, "amqp", true, func(sh *commandtest.Shell) {
		for step, want := range map[string]string{
			"queue purge orders":     "Purge the queue orders, with 12 ready and 0 unacked?",
			"queue delete orders":    "Delete the queue orders, with 12 ready and 0 unacked, and remove its 2 bindings?",
			"queue delete busy":      "Delete the queue busy, with 0 ready and 0 unacked, cancel its 1 consumer?",
			"exchange delete bound":  "Delete the exchange bound, with 1 binding?",
			"unbind bound orders k":  "Unbind the queue orders from bound by k, so that it no longer gets those messages?",
			"policy delete letters":  "and so take the dead-letter exchange from careful",
			"subscribe orders":       "orders holds 12 messages, which subscribing takes for good; peek would only show them. Drain it?",
			"send ordres hello":      "There is no queue ordres, but there is orders. Declare ordres?",
			"user set guest tags=''": "Replace the user guest?",
			"vhost delete /":         "Delete the vhost /, with 5 queues and 12 messages?",
		} {
			before := picture(sh)
			asked := answer(sh, "")
			if err := sh.Try(step); err == nil || !strings.HasSuffix(err.Error(), "nothing was done") {
				t.Errorf("%s: got the error %v", step, err)
			}
			if !strings.Contains(asked.String(), want) || strings.Count(asked.String(), "[y/N]") != 1 {
				t.Errorf("%s asked %q, want %q", step, asked, want)
			}
			if after := picture(sh); after != before {
				t.Errorf("%s was declined, and changed\n%s\nto\n%s", step, before, after)
			}
		}
	})
}

func TestAQuestionNamesWhatDependsOnTheThing(t *testing.T) {
	onLive(t, "amqp", true, func(sh *commandtest.Shell) {
		sh.Run(`
@main queue declare dying x-dead-letter-exchange= x-dead-letter-routing-key=empty
@main bind fleeting busy k
@main bind spare orders`)
		for step, want := range map[string]string{
			"queue delete empty":    "which gets the dead letters of dying?",
			"queue delete busy":     "and so delete the auto-delete exchange fleeting?",
			"exchange delete spare": "which is the alternate exchange of routed, which gets the dead letters of careful?",
		} {
			asked := answer(sh, "")
			if sh.Try(step) == nil || !strings.Contains(asked.String(), want) {
				t.Errorf("%s asked %q, want %q", step, asked, want)
			}
		}
	})
}

func TestASavedScriptHasTheFlagForEachYes(t *testing.T) {
	t.Chdir(t.TempDir())
	onLive(t, "amqp", true, func(sh *commandtest.Shell) {
		save.Keep(sh.Session, false)
		answer(sh, "y")
		sh.Run("bind routed empty uncovered\nsave saved.stomp")
		if text, err := os.ReadFile("saved.stomp"); err != nil || !strings.Contains(string(text), "bind --allow-diversion routed") {
			t.Errorf("saved %q, %v", text, err)
		}
	})
}

func TestAnEmptyQuorumQueueMayBeLookedAt(t *testing.T) {
	onLive(t, "amqp", true, func(sh *commandtest.Shell) {
		sh.Run("@main queue declare idle x-queue-type=quorum")
		if err := sh.Try("peek idle"); err != nil {
			t.Error(err)
		}
	})
}

func TestATapOfSeveralBindingsIsRefusedWholeOverSTOMP(t *testing.T) {
	onLive(t, "stomp", true, func(sh *commandtest.Shell) {
		if err := sh.Try("tap routed"); err == nil || !strings.Contains(err.Error(), "takes 2 bindings") {
			t.Errorf("got the error %v", err)
		}
	})
}

func TestThePromptDoesNotAskWhereNobodyElseIsTouched(t *testing.T) {
	onLive(t, "amqp", true, func(sh *commandtest.Shell) {
		asked := answer(sh, "n")
		sh.Run(`
queue delete empty
exchange delete unbound
queue declare mine
exchange declare mine topic alternate-exchange=spare
bind mine mine k
unbind mine mine k
policy set mine ^mine max-length=1
policy delete mine
subscribe /topic/news --id d -H durable:true -H auto-delete:false
unsubscribe d
send /topic/news missed
subscribe /topic/news --id d -H durable:true -H auto-delete:false
subscribe /exchange/routed/covered
queue delete mine`)
		if asked.Len() > 0 {
			t.Errorf("asked %q", asked)
		}
	})
}

var beyondTheirWords = []struct{ step, flag, figures string }{
	{"policy set short ^orders max-length=10 --priority 5", "--allow-drops", "matches 1 queue, and would drop 2 messages now, from orders"},
	{"policy set light ^orders max-length-bytes=10 --priority 5", "--allow-drops", "the oldest messages of orders"},
	{"policy set brief ^orders message-ttl=1000 --priority 5", "--allow-drops", "let the 12 messages in orders expire sooner"},
	{"policy set over ^careful max-length=10 --priority 5", "--allow-drops", "take the dead-letter exchange from careful"},
	{"policy delete above", "--allow-drops", "drop 10 messages now"},
	{"subscribe /exchange/routed/#", "--allow-diversion", "divert messages from spare"},
	{"subscribe /exchange/hashed/1", "--allow-diversion", "gives each message to only one"},
	{"subscribe /exchange/fleeting/#", "--allow-deletion", "in the end delete fleeting"},
	{"subscribe brief", "--allow-deletion", "in the end delete brief"},
	{"reply brief", "--allow-deletion", "in the end delete brief"},
	{"tap routed other", "--allow-diversion", "leave KEY out"},
	{"tap fleeting", "--allow-deletion", "in the end delete fleeting"},
	{"bind routed empty other", "--allow-diversion", "divert messages from spare"},
}

func TestHarmBeyondAStepsWordsNeedsItsFlagOrAYes(t *testing.T) {
	for _, protocol := range []string{"amqp", "stomp"} {
		for _, test := range beyondTheirWords {
			t.Run(protocol+" "+test.step, func(t *testing.T) {
				t.Parallel()
				onLive(t, protocol, true, func(sh *commandtest.Shell) {
					before := picture(sh)
					err := sh.Try(test.step)
					if fail.StatusOf(err) != 3 || !strings.Contains(err.Error(), test.figures) || !strings.HasSuffix(err.Error(), "add "+test.flag) {
						t.Fatalf("got %v", err)
					}
					sh.Run(test.step + " --dry-run")
					if shown := printed(sh); !strings.Contains(shown, "that needs "+test.flag) {
						t.Errorf("the dry run printed %s", shown)
					}
					asked := answer(sh, "n")
					if sh.Try(test.step) == nil || !strings.HasSuffix(asked.String(), "Go ahead? [y/N] ") {
						t.Errorf("the prompt asked %q", asked)
					}
					if after := picture(sh); after != before {
						t.Errorf("it changed\n%s\nto\n%s", before, after)
					}
					sh.Ask = nil
					sh.Run(test.step + " " + test.flag)
				})
			})
		}
	}
}

func TestWhatCannotBeSeenIsNotRisked(t *testing.T) {
	onLive(t, "amqp", false, func(sh *commandtest.Shell) {
		for step, want := range map[string]string{
			"tap routed":                                  "only the management API tells",
			"bind routed empty other":                     "only the management API tells",
			"subscribe brief":                             "in the end delete brief",
			"bind missing empty k":                        "no exchange 'missing'",
			"SUBSCRIBE\ndestination:/amq/queue/brief\n\n": "write the frame as the command subscribe, with --allow-deletion",
		} {
			if err := sh.Try(step); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v", step, err)
			}
		}
		// A subscription is a consumer like any other, and nobody else has this run's keys or exchanges.
		sh.Run("subscribe /topic/news\nsubscribe empty\nbind amq.topic empty k.${run}\nexchange declare mine topic\nbind mine empty k\ntap mine")
	})
}

func TestAnEngineOfTheRunsOwnMayShowALoss(t *testing.T) {
	commandtest.With(t, "send jobs one --count 5", func(sh *commandtest.Shell) {
		asked := answer(sh, "n")
		sh.Run("policy set short ^jobs max-length=2\nexpect queue jobs ready=2\nqueue purge jobs")
		if asked.Len() > 0 {
			t.Errorf("asked %q", asked)
		}
	})
}
