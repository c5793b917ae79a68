package engine

// fifo is a queue in linked chunks, which start small and stop growing at maxChunk. It never copies
// what it holds, and gives memory back as it empties.
type fifo[T any] struct {
	head, tail *chunk[T]
	length     int
}

type chunk[T any] struct {
	items []T
	taken int
	next  *chunk[T]
}

const maxChunk = 255

func (f *fifo[T]) push(item T) {
	if f.tail == nil || len(f.tail.items) == cap(f.tail.items) {
		c := &chunk[T]{items: make([]T, 0, min(f.length+1, maxChunk))}
		if f.tail == nil {
			f.head = c
		} else {
			f.tail.next = c
		}
		f.tail = c
	}
	f.tail.items = append(f.tail.items, item)
	f.length++
}

// first returns the oldest item. Like pop, it panics if the fifo is empty.
func (f *fifo[T]) first() *T { return &f.head.items[f.head.taken] }

func (f *fifo[T]) pop() T {
	var zero T
	c := f.head
	item := c.items[c.taken]
	c.items[c.taken] = zero
	c.taken++
	f.length--
	if c.taken == len(c.items) {
		if c.next != nil {
			f.head = c.next
		} else {
			// The last chunk is reused, so a fifo that is often empty does not allocate for each push.
			c.items = c.items[:0]
			c.taken = 0
		}
	}
	return item
}

// peek returns the oldest items, up to most of them.
func (f *fifo[T]) peek(most int) (first []*T) {
	for c := f.head; c != nil && len(first) < most; c = c.next {
		for i := c.taken; i < len(c.items) && len(first) < most; i++ {
			first = append(first, &c.items[i])
		}
	}
	return first
}
