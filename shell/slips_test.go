package shell

import (
	"testing"
)

const twoOrders = "queue declare out\nsend in {\"cur\": \"EUR\"}\nsend in {\"cur\": \"USD\"}\n"

func TestAdviceHidesAPassword(t *testing.T) {
	stompsh(twoOrders+"move in amqp://app:hunter2@127.0.0.1:1/shop").
		want(t, 3, "queue declare amqp://app:***@").lacks(t, "hunter2")
}
