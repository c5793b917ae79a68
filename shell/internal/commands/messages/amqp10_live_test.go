//go:build live

package messages_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveModifyAndSQL(t *testing.T) {
	checkWhatOnly10Has(t, "-b", shelltest.Live(t, "AMQP"), "--protocol", "amqp10")
}
