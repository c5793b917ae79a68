package amqpclient

import (
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// heldValve returns a valve that is holding back a Read, although the broker has sent a byte.
// The Read's error arrives on read.
func heldValve(t *testing.T, deadline time.Time) (v *valve, hasRoom chan struct{}, read <-chan error) {
	t.Helper()
	ours, theirs := net.Pipe()
	v = newValve(ours)
	t.Cleanup(func() { _ = v.Close() })
	go func() { _, _ = theirs.Write([]byte{1}) }()
	if err := v.SetReadDeadline(deadline); err != nil {
		t.Fatal(err)
	}
	hasRoom = make(chan struct{})
	v.holdUntil(hasRoom)
	result := make(chan error, 1)
	go func() {
		_, err := v.Read(make([]byte, 1))
		result <- err
	}()
	synctest.Wait()
	if len(result) > 0 {
		t.Fatal("the valve let a read through")
	}
	return v, hasRoom, result
}

func wantRead(t *testing.T, read <-chan error, want error) {
	t.Helper()
	if err := <-read; !errors.Is(err, want) {
		t.Errorf("the read gave %v, want %v", err, want)
	}
}

func TestTimeAtAClosedValveDoesNotCountAsSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, hasRoom, read := heldValve(t, time.Now().Add(time.Second))
		time.Sleep(time.Hour) // The clock is synctest's.
		close(hasRoom)
		wantRead(t, read, nil)
	})
}

func TestValveOpensForAnAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, _, read := heldValve(t, time.Time{})
		v.expectAnswer()
		wantRead(t, read, nil)
	})
}

func TestCloseEndsAHeldRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, _, read := heldValve(t, time.Time{})
		_ = v.Close()
		wantRead(t, read, io.ErrClosedPipe)
	})
}
