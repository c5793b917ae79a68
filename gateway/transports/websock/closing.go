package websock

import (
	"errors"
	"fmt"
	"io"

	"github.com/coder/websocket"
)

// endOf turns the peer's close frame into io.EOF, if it is an ordinary goodbye.
func endOf(err error) error {
	closed, isClose := errors.AsType[websocket.CloseError](err)
	if !isClose {
		return err
	}
	switch closed.Code {
	case websocket.StatusNormalClosure, websocket.StatusGoingAway, websocket.StatusNoStatusRcvd:
		return io.EOF
	case websocket.StatusMessageTooBig:
		return fmt.Errorf("the WebSocket was closed with code %d, for a frame that is too large", closed.Code)
	default:
		return fmt.Errorf("the WebSocket was closed with code %d", closed.Code) // Its reason may quote a token.
	}
}
