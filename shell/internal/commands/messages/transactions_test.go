package messages_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

const transactionSteps = `queue declare tx-${run} --exclusive
begin
send tx-${run} dropped
SEND destination:/amq/queue/tx-${run} -- outside
expect queue tx-${run} ready=1
abort
begin second
send tx-${run} kept
expect queue tx-${run} ready=1
commit
expect queue tx-${run} ready=2
subscribe /amq/queue/tx-${run} --ack client-individual
expect message --body outside
expect message --body kept
begin
ack
rollback
expect queue tx-${run} unacked=2
begin
ack 1
commit
expect queue tx-${run} unacked=1
`

func TestCommandsJoinWhatBeginStarts(t *testing.T) {
	shelltest.InFolder(t)
	shelltest.Run(transactionSteps+"save saved.stomp").Want(t, 0)
	shelltest.Run("", "run", "saved.stomp").Want(t, 0)
}

func TestEndingATransactionNeedsToKnowWhich(t *testing.T) {
	shelltest.Run("commit").Want(t, 2, "no transaction is open on main")
	shelltest.Run("begin\nbegin").Want(t, 2, "transaction tx is open")
	shelltest.Run("BEGIN transaction:a\ncommit").Want(t, 0, "transaction a committed")
	shelltest.Run("BEGIN transaction:a\nBEGIN transaction:b\nabort").Want(t, 2, "open transactions: a, b")
	shelltest.Run("begin\ncommit other").Want(t, 2, "open transactions: tx")
}
