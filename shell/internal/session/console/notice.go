package console

import (
	"sync"
	"time"
)

// noticeInterval is how often a watch for silence looks at the screen.
const noticeInterval = 250 * time.Millisecond

// NoticeSilence shows a line whenever nothing has been written for some time, until stop is called. The next output wipes it.
// The time does not count while isExpected, which is called from another goroutine, or while the terminal is in other use.
func (t *Terminal) NoticeSilence(after time.Duration, line string, isExpected func() bool) (stop func()) {
	stopped := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer t.restoreOnPanic()
		defer t.screen.hideNotice()
		ticker := time.NewTicker(noticeInterval)
		defer ticker.Stop()
		for since := time.Now(); ; {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			if isExpected() {
				since = time.Now()
				t.screen.hideNotice()
			} else if time.Since(since) >= after {
				t.screen.showNotice(line, after)
			}
		}
	})
	return func() {
		close(stopped)
		watcher.Wait()
	}
}

// showNotice leaves the cursor at the start of the line, so that wiping it is all that later output needs.
func (s *screen) showNotice(line string, silence time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	inUse := s.prompt.Rows != nil || s.full != nil || s.midLine
	if inUse || s.hasNotice || time.Since(s.written) < silence {
		return
	}
	columns, _ := s.size()
	s.hasNotice = s.write(eraseRight+line[:min(len(line), columns-1)]+"\r") == nil
}

func (s *screen) hideNotice() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hasNotice {
		_ = s.write("\r") // Any write wipes it.
	}
}
