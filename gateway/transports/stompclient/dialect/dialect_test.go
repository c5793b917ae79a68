package dialect

import (
	"testing"

	"stompsh/frames"
)

func TestServersAreRecognised(t *testing.T) {
	for header, want := range map[frames.Header]string{
		{Name: "server", Value: "RabbitMQ/4.2.5"}:                                            "rabbitmq requeued",
		{Name: "session", Value: "session-Xy"}:                                               "rabbitmq requeued",
		{Name: "server", Value: "ActiveMQ/5.17.2"}:                                           "activemq rejected",
		{Name: "server", Value: "ActiveMQ-Artemis/2.31.2 ActiveMQ Artemis Messaging Engine"}: "artemis acknowledged",
		{Name: "version", Value: "1.2"}:                                                      "generic nacked",
	} {
		d := Recognise(frames.Headers{header})
		if outcome, _ := d.NackOutcome(nil); d.Name+" "+outcome != want {
			t.Errorf("%v gave %s, and a NACK is %s", header, d.Name, outcome)
		}
	}
}
