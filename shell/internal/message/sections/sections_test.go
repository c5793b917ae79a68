package sections_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestMain(m *testing.M) { shelltest.Main(m) }

// overAMQP10 gives the flags for the engine in this process, and for a listener.
func overAMQP10(t *testing.T) map[string][]string {
	return map[string][]string{
		"embedded": {"--protocol", "amqp10"},
		"serve":    {"--protocol", "amqp10", "-b", shelltest.StartServer(t, shelltest.ServeAll).AMQP},
	}
}

func TestSectionsAreSentShownAndFiltered(t *testing.T) {
	const steps = `subscribe /queue/q
send /queue/q hi -H properties.subject:paid -H properties.message-id:=7 -H properties.creation-time:2030-01-31T12:00:00.123Z -H qty:=2
expect message --where '.sections.properties | .subject == "paid" and .["message-id"] == 7'
show`
	for name, flags := range overAMQP10(t) {
		t.Run(name, func(t *testing.T) {
			shelltest.Run(steps, flags...).Want(t, 0, "[properties.subject:paid", "properties.message-id: 7 (ulong)",
				"properties.creation-time: 2030-01-31T12:00:00.123Z (timestamp)", "application-properties.qty: 2 (long)")
			shelltest.Run("send /topic/t hi -H properties.subjekt:paid", flags...).Want(t, 3, "properties.subjekt is none of")
		})
	}
}

func TestNoSectionShowsASecret(t *testing.T) {
	const secret = "s3cret-planted"
	const steps = `set password ` + secret + `
subscribe /queue/q
send /queue/q ${password} -H properties.subject:${password} -H x-note:${password} -H token:unknown-planted -H x-pin-secret:=424242
expect message
show
show 1 .sections`
	flags := []string{"--protocol", "amqp10"}
	shown := shelltest.Run(steps, flags...)
	shown.Want(t, 0, "properties.subject")
	shown.Lacks(t, secret, "unknown-planted", "424242")
	// JSON keeps other people's tokens, and may hold the sections in base64, in any of its three alignments.
	printed := shelltest.Run(steps, append(flags, "-o", "json")...)
	printed.Want(t, 0)
	printed.Lacks(t, secret, "czNjcmV0LXBsYW50", "Y3JldC1wbGFudGVk", "M2NyZXQtcGxhbnRl")
}
