package shell_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestQueueScripts(t *testing.T) {
	shelltest.RunEach(t, shelltest.Glob(t, "../scripts/queues/*.stomp", "../scripts/embedded/*.stomp"))
	shelltest.RunEach(t, shelltest.Glob(t, "../scripts/lavinmq/*.stomp", "../scripts/embedded/states.stomp", "../scripts/examples/*.stomp"), "-b", "embedded:lavinmq")
	shelltest.RunEach(t, shelltest.Glob(t, "../scripts/embedded/4.3/*.stomp", "../scripts/queues/at-least-once.stomp"), "-b", "embedded:4.3")
}

func TestQueuesExplainThemselves(t *testing.T) {
	for script, want := range map[string]string{
		"queue declare a x-message-deduplication=true":                                "-b embedded:lavinmq",
		"queue declare a x-delivery-limit=1\nexpect error":                            "-b embedded:lavinmq",
		"exchange declare a x-delayed-message\nexpect error":                          "-b embedded:lavinmq",
		"queue declare mqtt.a":                                                        "-b embedded:lavinmq",
		"queue declare a --transient":                                                 "RabbitMQ 4.3 refuses",
		"queue declare a x-expires=5\nqueue declare a x-expires:=\"5\"\nexpect error": "'5' of type 'longstr' but current is the value '5' of type 'long'",
		"trace on\nsend /queue/a x -H expiration:5\nsleep 1h":                         "* dropped queue=a reason=expired -- x",
		"trace on\nqueue declare a x-expires=5\nsleep 1h":                             "* queue deleted queue=a reason=it was unused for its x-expires of 5ms",
		"subscribe a --ack client\nsend a x\nsleep 1h":                                "cancelled subscription sub-1: 406 precondition_failed: delivery acknowledgement",
		"queue declare a x-queue-type=quorum\nqueue show a":                           "delivery-limit=20, from default",
		"queue declare a x-max-length=4\npolicy set p a max-length=3\npolicy set o a max-length=9 --operator\nqueue show a":        "max-length=3, from policy p; not 9 from operator policy o; not 4 from argument",
		"queue declare a x-overflow=drop-head\npolicy set p a overflow=reject-publish\nqueue show a":                               "overflow=drop-head, from argument",
		"queue declare a x-overflow=drop-head x-queue-type=quorum\npolicy set p a overflow=reject-publish\nqueue show a":           "overflow=reject-publish, from policy p",
		"subscribe b\ntrace on\nqueue declare a x-max-length=0 x-dead-letter-exchange= x-dead-letter-routing-key=b\nsend a x":      "* dead-lettered queue=a reason=maxlen to=b",
		"queue declare a x-queue-type=stream x-max-age=1h x-stream-max-segment-size-bytes=1\nsend a x\nsleep 2h\nsend a y\nqueues": "stream  1",
	} {
		t.Run(script, func(t *testing.T) { shelltest.Run(script).Want(t, 0, want) })
	}
}

func TestRestartCountsKeptDeadLetters(t *testing.T) {
	const keeping = "queue declare q x-queue-type=quorum x-message-ttl=0 x-overflow=reject-publish " +
		"x-dead-letter-strategy=at-least-once x-dead-letter-exchange=amq.fanout"
	shelltest.Run(keeping+"\nsend q kept\nrestart").Want(t, 0, "1 of 1 message survived")
}
