//go:build live

package bulk_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

// wear puts the source's messages back as often as it is told, over 0-9-1.
func (o outsiders) wear(times int) {
	look := strings.Repeat("peek "+o.name("from")+" --allow-redelivery\n", times)
	shelltest.Run(look, append(shelltest.WithAPI(o.T, "AMQP"), "--protocol", "amqp091")...).Want(o.T, 0)
}

// drain returns the bodies of some queues' messages.
func (o outsiders) drain(roles ...string) (bodies []string) {
	for _, role := range roles {
		for {
			d, found, err := o.channel.Get(o.name(role), true)
			shelltest.NoError(o, err)
			if !found {
				break
			}
			bodies = append(bodies, string(d.Body))
		}
	}
	return bodies
}

// lettered returns a message of 0-9-1 for each letter. RabbitMQ cannot convert those with a capital.
func lettered(letters string) (messages []specimen) {
	for _, letter := range strings.Split(letters, "") {
		m := specimen{over091: amqp.Publishing{Body: []byte(letter)}}
		if letter == strings.ToUpper(letter) {
			m.over091.Headers = decimal091.over091.Headers
		}
		messages = append(messages, m)
	}
	return messages
}

func TestLiveRepeatedLooksDropNoMessageThatCannotBeConverted(t *testing.T) {
	for _, letters := range []string{"Ab", "aBc", "ABc", "aBCd"} {
		for worn := range 3 {
			t.Run(fmt.Sprint(letters, worn), func(t *testing.T) {
				t.Parallel()
				o := newOutsiders(t)
				in := o.fan("in", shelltest.QuorumWithLimit(20), "from")
				o.publish(in, lettered(letters)...)
				o.wear(worn)
				for look := range 12 {
					o.run(fmt.Sprintf("tally @from --allow-redelivery\nexpect queue @from ready=%d", len(letters)+look), 0)
					o.publish(in, plain091)
				}
			})
		}
	}
}

func TestLiveMessagesThatCannotBeConvertedKeepTheirOrder(t *testing.T) {
	for _, letters := range []string{"ABc", "ABCd", "AbCd", "aBCd", "AB"} {
		t.Run(letters, func(t *testing.T) {
			t.Parallel()
			o := newOutsiders(t)
			in := o.fan("in", shelltest.QuorumWithLimit(20), "from")
			o.fan("out", nil, "to")
			o.publish(in, lettered(letters)...)
			o.wear(1)
			o.publish(in, lettered("yz")...)
			o.run("move @from @to", 0)
			if got := strings.Join(o.drain("to"), ""); got != letters+"yz" {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestLiveALastDeliveryOutlivesACrashBehindIt(t *testing.T) {
	o := newOutsiders(t)
	in := o.fan("in", shelltest.QuorumWithLimit(8), "from")
	o.fan("out", nil, "to")
	o.publish(in, lettered("a")...)
	o.wear(6)
	o.publish(in, lettered("Bc")...)
	o.wear(1)
	o.publish(in, lettered("d")...)
	shelltest.Run("move "+o.name("from")+" "+o.name("to"), shelltest.WithAPI(t, "AMQP")...)
	if got := slices.Sorted(slices.Values(o.drain("to", "from"))); strings.Join(got, "") != "Bacd" {
		t.Errorf("got %q", got)
	}
}

func TestLiveAMoveStopsAfterALastDeliveryThatMayBeDamaged(t *testing.T) {
	o := newOutsiders(t)
	o.publish(o.fan("in", shelltest.QuorumWithLimit(2), "from"), plain091, nested091, plain091)
	o.fan("out", nil, "to")
	o.wear(2)
	o.run("move @from @to", 3, "--allow-damage", "--protocol amqp091")
	d, _, err := o.channel.Get(o.name("from"), true)
	if err != nil || d.Headers["t"] == nil {
		t.Errorf("got %q with %v: %v", d.Body, d.Headers, err)
	}
	o.run("move @from @to --allow-damage\nexpect queue @to ready=2", 0)
}
