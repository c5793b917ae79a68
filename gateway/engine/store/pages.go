package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"slices"
)

// bbolt has a checksum only on its two meta pages, and trusts all its other pages. A wrong bit in
// a page header, a branch or the free list goes unnoticed until a later commit overwrites live
// data. Its own Tx.Check trusts the same headers, and can crash on them. So the pages are checked
// here, with every length compared with its bounds, before bbolt may write.

// The layout of a bbolt file. Numbers are in the machine's byte order.
const (
	pageHeaderSize   = 16 // id (8 bytes), flags (2), count (2), overflow pages (4)
	elementSize      = 16
	bucketHeaderSize = 16 // root page (8), sequence (8)
	metaSize         = 64

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketEntry  = 0x01
)

var native = binary.NativeEndian

// metaPage is the record of a commit, without its page header. Commits alternate between two of them.
type metaPage []byte

func (m metaPage) root() uint64     { return native.Uint64(m[16:]) }
func (m metaPage) freelist() uint64 { return native.Uint64(m[32:]) }
func (m metaPage) pages() uint64    { return native.Uint64(m[40:]) }
func (m metaPage) commit() uint64   { return native.Uint64(m[48:]) }
func (m metaPage) valid() bool      { return m.validAs(m.commit()) }

// validAs reports whether the checksum would be right if the page had this commit number.
func (m metaPage) validAs(commit uint64) bool {
	sum := fnv.New64a()
	_, _ = sum.Write(native.AppendUint64(slices.Clone(m[:48]), commit))
	return sum.Sum64() == native.Uint64(m[56:])
}

// precedes reports whether a damaged meta page recorded the commit before this one. The damage may
// be in the commit number itself, so the checksum is tried with both neighbouring numbers.
func (m metaPage) precedes(commit uint64) bool {
	if m.validAs(commit - 1) {
		return true
	}
	return m.commit() == commit-1 && !m.validAs(commit+1)
}

// pageChecker walks the pages of one commit.
type pageChecker struct {
	file     *os.File
	pageSize uint64
	// claimed holds, for each page, whether it has been found in the tree or on the free list.
	claimed []bool
}

// checkPages checks that each page of the newest valid commit is well formed and has exactly one
// use. It reports whether the record of a newer commit is damaged.
func checkPages(file *os.File, pageSize int) (fellBack bool, _ error) {
	var metas [2]metaPage
	for i := range metas {
		metas[i] = make(metaPage, metaSize)
		if _, err := file.ReadAt(metas[i], int64(i*pageSize+pageHeaderSize)); err != nil {
			return false, err
		}
	}
	current, other := metas[0], metas[1]
	if !current.valid() || other.valid() && other.commit() > current.commit() {
		current, other = other, current
	}
	info, err := file.Stat()
	if err != nil {
		return false, err
	}
	if current.pages() < 2 || current.pages() > uint64(info.Size())/uint64(pageSize) {
		return false, errors.New("it has been cut short")
	}
	c := &pageChecker{file: file, pageSize: uint64(pageSize), claimed: make([]bool, current.pages())}
	for id := range metas {
		c.claimed[id] = true
	}
	if err := c.checkTree(current.root(), keyRange{}); err != nil {
		return false, err
	}
	if err := c.checkFreelist(current.freelist()); err != nil {
		return false, err
	}
	if lost := slices.Index(c.claimed, false); lost >= 0 {
		return false, fmt.Errorf("page %d is neither in use nor free", lost)
	}
	return !other.valid() && !other.precedes(current.commit()), nil
}

func (c *pageChecker) claim(id uint64) error {
	if id >= uint64(len(c.claimed)) || c.claimed[id] {
		return fmt.Errorf("page %d is used twice, or lies beyond the end", id)
	}
	c.claimed[id] = true
	return nil
}

// read claims a page and its overflow pages, and returns them.
func (c *pageChecker) read(id uint64) ([]byte, error) {
	if err := c.claim(id); err != nil {
		return nil, err
	}
	header := make([]byte, pageHeaderSize)
	if _, err := c.file.ReadAt(header, int64(id*c.pageSize)); err != nil {
		return nil, err
	}
	if native.Uint64(header) != id {
		return nil, fmt.Errorf("page %d has another page's number", id)
	}
	overflow := uint64(native.Uint32(header[12:]))
	for i := range overflow {
		if err := c.claim(id + 1 + i); err != nil {
			return nil, err
		}
	}
	page := make([]byte, (overflow+1)*c.pageSize)
	_, err := c.file.ReadAt(page, int64(id*c.pageSize))
	return page, err
}

func flagsOf(page []byte) uint16 { return native.Uint16(page[8:]) }
func countOf(page []byte) uint64 { return uint64(native.Uint16(page[10:])) }

func (c *pageChecker) checkFreelist(id uint64) error {
	page, err := c.read(id)
	if err != nil {
		return err
	}
	count := countOf(page)
	ids := page[pageHeaderSize:]
	if count == 0xffff { // A longer list has its length as its first entry.
		count = native.Uint64(ids)
		ids = ids[8:]
	}
	if flagsOf(page) != freelistPage || count > uint64(len(ids)/8) {
		return errors.New("its list of free pages is malformed")
	}
	for i := range count {
		if err := c.claim(native.Uint64(ids[8*i:])); err != nil {
			return err
		}
	}
	return nil
}

// keyRange bounds the keys of one page: from is included, to is not, and nil is no bound. The page's
// first key must equal from, since bbolt finds a page in its parent by that key.
type keyRange struct{ from, to []byte }

func (r keyRange) holds(key []byte) bool {
	return bytes.Compare(key, r.from) >= 0 && (r.to == nil || bytes.Compare(key, r.to) < 0)
}

// element is an entry of a page. In a branch it has a child, and in a leaf a value.
type element struct {
	key, value []byte
	flags      uint32
	child      uint64
}

var errMalformedPage = errors.New("a page is malformed")

// elementsOf reads a branch or a leaf. bbolt packs keys and values one after another, in order.
func elementsOf(page []byte) ([]element, error) {
	kind := flagsOf(page)
	count := countOf(page)
	next := pageHeaderSize + count*elementSize
	validKind := kind == leafPage || kind == branchPage && count > 0
	if !validKind || next > uint64(len(page)) {
		return nil, errMalformedPage
	}
	elements := make([]element, count)
	for i := range count {
		at := pageHeaderSize + i*elementSize
		field := func(n uint64) uint64 { return uint64(native.Uint32(page[at+4*n:])) }
		e := &elements[i]
		var offset, keySize, valueSize uint64
		if kind == leafPage {
			e.flags = uint32(field(0))
			offset = field(1)
			keySize = field(2)
			valueSize = field(3)
		} else {
			offset = field(0)
			keySize = field(1)
			e.child = native.Uint64(page[at+8:])
		}
		end := next + keySize + valueSize
		if at+offset != next || keySize == 0 || end > uint64(len(page)) || e.flags > bucketEntry {
			return nil, errMalformedPage
		}
		e.key = page[next : next+keySize]
		e.value = page[next+keySize : end]
		next = end
	}
	return elements, nil
}

func (c *pageChecker) checkTree(id uint64, keys keyRange) error {
	page, err := c.read(id)
	if err != nil {
		return err
	}
	return c.checkElements(page, keys)
}

func (c *pageChecker) checkElements(page []byte, keys keyRange) error {
	elements, err := elementsOf(page)
	if err != nil {
		return err
	}
	if keys.from != nil && (len(elements) == 0 || !bytes.Equal(elements[0].key, keys.from)) {
		return errors.New("a page does not start with the key that leads to it")
	}
	for i, e := range elements {
		below := keyRange{e.key, keys.to}
		if i+1 < len(elements) {
			below.to = elements[i+1].key
		}
		switch {
		case !keys.holds(e.key) || !below.holds(e.key):
			err = errors.New("its keys are out of order")
		case flagsOf(page) == branchPage:
			err = c.checkTree(e.child, below)
		case e.flags == bucketEntry:
			err = c.checkBucket(e.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkBucket follows a bucket to its root page. A small bucket has none, and holds a leaf inline.
func (c *pageChecker) checkBucket(value []byte) error {
	if len(value) < bucketHeaderSize {
		return errMalformedPage
	}
	if root := native.Uint64(value); root != 0 {
		return c.checkTree(root, keyRange{})
	}
	inline := value[bucketHeaderSize:]
	if len(inline) < pageHeaderSize || native.Uint64(inline) != 0 || flagsOf(inline) != leafPage {
		return errMalformedPage
	}
	return c.checkElements(inline, keyRange{})
}
