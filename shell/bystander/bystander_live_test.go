//go:build live && !windows

package bystander

import (
	"os"
	"testing"
)

func TestLiveBystander(t *testing.T) {
	s := server{amqp: os.Getenv("STOMPSH_TEST_AMQP"), stomp: os.Getenv("STOMPSH_TEST_STOMP"), api: os.Getenv("STOMPSH_TEST_API")}
	if s.amqp == "" {
		t.Fatal("STOMPSH_TEST_AMQP is not set; run: make test-live")
	}
	runCases(t, func(*testing.T) server { return s })
}
