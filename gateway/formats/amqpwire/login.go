package amqpwire

import (
	"strings"

	"stompsh/gateway/broker"
)

// Login returns the user and the password in a connection.start-ok. They are empty unless its
// mechanism is PLAIN or AMQPLAIN.
func (c *Call) Login() broker.Login { return LoginOf(c.Text("mechanism"), c.Text("response")) }

// LoginOf returns the user and the password in a response of SASL, in either version of AMQP.
func LoginOf(mechanism, response string) (login broker.Login) {
	switch mechanism {
	case "PLAIN":
		// The response is an authorization identity, a user and a password, separated by NULs.
		_, credentials, _ := strings.Cut(response, "\x00")
		login.User, login.Password, _ = strings.Cut(credentials, "\x00")
	case "AMQPLAIN":
		// The response is a field table without its length. Encoding it as a long string puts the length back.
		fields := NewDecoder(Buffer(nil).LongString(response))
		table := fields.Table()
		login.User, _ = table.Text("LOGIN")
		login.Password, _ = table.Text("PASSWORD")
	}
	return login
}
