package link

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"stompsh/frames"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/files/msgfile"
)

// spare is a copy of a message that its queue may discard if it goes back.
type spare struct {
	record msgfile.Record
	// headers are those of its MESSAGE.
	headers frames.Headers
	id      string
	wear    guard.Wear
	returns int
	serial  int
	// isUnwritten is true until the file has been offered it.
	isUnwritten bool
}

// likeness is how a message that was given back is recognised when it comes again.
type likeness struct {
	body    [sha256.Size]byte
	returns int
}

// spares are a subscription's spare copies. They are in a message file too, which is left if the process is killed.
type spares struct {
	// folder is where the file goes, and queue is what it is named for.
	folder, queue string
	// held are the unsettled messages, by their ack ids. givenBack have had a NACK, and have not come again.
	held      map[string]*spare
	givenBack map[likeness][]*spare
	serial    int

	file     *os.File
	unsynced bool
	// failure says why the file lacks some of them.
	failure error
}

func (p *spares) any() bool { return len(p.held) > 0 || len(p.givenBack) > 0 }

// keep writes a copy to the file. It is called before the message is printed, which may block.
// Nearly every message is a first delivery, so one that is about to be acknowledged is written only if it goes back.
func (p *spares) keep(s *spare, isHeld bool) {
	if p.held == nil {
		p.held = map[string]*spare{}
		p.givenBack = map[likeness][]*spare{}
	}
	p.serial++
	s.serial = p.serial
	p.held[s.id] = s
	if s.wear == guard.Untried && !isHeld {
		s.isUnwritten = true
		return
	}
	p.write(s)
	earlier := likeness{sha256.Sum256(s.record.Body), s.returns - 1}
	if same := p.givenBack[earlier]; len(same) > 1 {
		p.givenBack[earlier] = same[1:]
	} else {
		delete(p.givenBack, earlier)
	}
}

// writeTheRest is for when the messages will not be acknowledged after all. Only then does it show whether the file can take them.
func (p *spares) writeTheRest() {
	for _, s := range inOrder(slices.Collect(maps.Values(p.held))) {
		if s.isUnwritten {
			s.isUnwritten = false
			p.write(s)
		}
	}
	p.sync()
}

func (p *spares) write(s *spare) {
	if p.file == nil && p.failure == nil {
		p.file, p.failure = p.create()
	}
	if p.failure == nil {
		_, p.failure = p.file.Write(msgfile.Append(nil, s.record))
		p.unsynced = true
	}
}

func (p *spares) create() (*os.File, error) {
	if p.folder == "" {
		return nil, errors.New("there is no config folder")
	}
	if err := os.MkdirAll(p.folder, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(p.folder, p.pattern())
}

func (p *spares) pattern() string {
	const longest = 200
	name := url.QueryEscape(p.queue)
	return name[:min(len(name), longest)] + "@*.jsonl"
}

// leftBehind returns the files that other subscriptions to a queue of this name have left.
func (p *spares) leftBehind() []string {
	files, _ := filepath.Glob(filepath.Join(p.folder, p.pattern())) // They are only to be mentioned.
	return files
}

func (p *spares) sync() {
	if p.unsynced && p.failure == nil {
		p.failure = p.file.Sync()
	}
	p.unsynced = false
}

// forget drops the copies of messages that are safe, or that the user has discarded.
func (p *spares) forget(ids ...string) {
	if len(p.held) == 0 {
		return
	}
	for _, id := range ids {
		delete(p.held, id)
	}
	if !p.any() {
		p.discard()
	}
}

// giveBack is for a message that has had a NACK. Its copy stays until it comes again.
func (p *spares) giveBack(id string) {
	s := p.held[id]
	if s == nil || s.wear == guard.Last {
		p.forget(id) // The guard has passed that.
		return
	}
	delete(p.held, id)
	like := likeness{sha256.Sum256(s.record.Body), s.returns}
	p.givenBack[like] = append(p.givenBack[like], s)
}

// discard drops every copy, and the file.
func (p *spares) discard() {
	if p.file != nil {
		// At worst a file of spare copies stays.
		_ = p.file.Close()
		_ = os.Remove(p.file.Name())
	}
	*p = spares{folder: p.folder, queue: p.queue}
}

// inOrder returns some spares in the order of their arrival.
func inOrder(some []*spare) []*spare {
	slices.SortFunc(some, func(a, b *spare) int { return cmp.Compare(a.serial, b.serial) })
	return some
}

// leave puts the copies that remain in a file that holds nothing else, and returns its name and their number.
func (p *spares) leave() (path string, count int, _ error) {
	remaining := slices.Concat(slices.Collect(maps.Values(p.givenBack))...)
	remaining = inOrder(slices.AppendSeq(remaining, maps.Values(p.held)))
	final := &spares{folder: p.folder, queue: p.queue}
	for _, s := range remaining {
		final.write(s)
	}
	final.sync()
	kept, other := final, p
	isUnwritten := func(s *spare) bool { return s.isUnwritten }
	if final.failure != nil && p.failure == nil && !slices.ContainsFunc(remaining, isUnwritten) {
		p.sync()
		kept, other = p, final // It holds them all, among others.
	}
	file, failure := kept.file, kept.failure
	other.discard()
	*p = spares{folder: p.folder, queue: p.queue}
	if file == nil {
		return "", len(remaining), failure
	}
	return file.Name(), len(remaining), errors.Join(failure, file.Close())
}
