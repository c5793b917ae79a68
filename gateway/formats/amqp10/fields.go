package amqp10

import (
	"bytes"
	"strconv"
	"strings"
)

// composite is a described list with fixed fields.
type composite interface {
	Descriptor() Descriptor
	// walk names each field once, in order, so that one function both reads and writes the type.
	walk(w *walker)
}

// walker reads or writes the fields of composites. A field that is null or left out has its default, and a default is written as null.
type walker struct {
	decoder
	out       []byte
	isWriting bool
	list      listState
}

// listState is where a walker is in one composite's fields.
type listState struct {
	of Descriptor
	// index counts the fields that have been walked, and count those that the list has.
	index, count int
	// end is where the last field that is not null ends, when writing.
	end int
}

// readFields reads the list that follows c's descriptor.
func (w *walker) readFields(c composite) {
	code := w.code()
	if code != codeList0 && code != codeList8 && code != codeList32 {
		w.fail("%s is not a list", c.Descriptor())
		return
	}
	count, rest := w.enter(code, w.content(code))
	outer := w.list
	w.list = listState{of: c.Descriptor(), count: count}
	c.walk(w)
	for ; w.list.index < count && w.err == nil; w.list.index++ {
		w.skip() // A later version of the standard may add fields.
	}
	w.list = outer
	w.leave(rest)
}

// write appends c with its descriptor, and without the nulls at its end.
func (w *walker) write(c composite) {
	w.out = appendDescriptor(w.out, c.Descriptor())
	start := len(w.out)
	w.out = append(w.out, codeList32, 0, 0, 0, 0, 0, 0, 0, 0)
	outer := w.list
	w.list = listState{end: len(w.out)}
	c.walk(w)
	w.out = w.out[:w.list.end]
	putSizeAndCount(w.out[start+1:], w.list.count)
	w.out = narrow(w.out, start)
	w.list = outer
}

// writes starts the next field when writing. It returns true if the caller must append the value and call wrote.
func (w *walker) writes(isPresent bool) bool {
	if !w.isWriting {
		return false
	}
	w.list.index++
	if !isPresent {
		w.out = append(w.out, codeNull)
	}
	return isPresent
}

func (w *walker) wrote(out []byte) {
	w.out = out
	w.list.count = w.list.index
	w.list.end = len(out)
}

// reads starts the next field when reading. It returns true if that has a value, which the caller must read.
func (w *walker) reads() bool {
	if w.isWriting {
		return false
	}
	w.list.index++
	if w.list.index > w.list.count || w.err != nil {
		return false
	}
	if len(w.in) > 0 && w.in[0] == codeNull {
		w.in = w.in[1:]
		return false
	}
	return true
}

// fieldName returns the name of a composite's field, counting from 0.
func fieldName(of Descriptor, index int) string {
	if names := strings.Fields(layouts[of].fields); index < len(names) {
		return names[index]
	}
	return "field-" + strconv.Itoa(index+1)
}

func (w *walker) refuseField(problem string) {
	w.fail("the %s of %s %s", fieldName(w.list.of, w.list.index-1), w.list.of, problem)
}

// unsignedField reads a number that has one of the codes, without the cost of a Value.
func (w *walker) unsignedField(typeName string, codes ...byte) uint64 {
	code := w.code()
	if bytes.IndexByte(codes, code) < 0 {
		w.refuseField("must be a " + typeName)
	}
	return number(w.content(code))
}

func (w *walker) optionalUint(p *Optional[uint32]) {
	if w.writes(p.Present) {
		w.wrote(appendUint(w.out, p.Value))
	}
	if w.reads() {
		*p = Some(uint32(w.unsignedField("uint", codeUint0, codeSmallUint, codeUint)))
	}
}

func (w *walker) requiredUint(p *uint32) {
	n := Optional[uint32]{*p, w.isWriting}
	w.optionalUint(&n)
	if !n.Present {
		w.refuseField("is missing")
	}
	if !w.isWriting {
		*p = n.Value
	}
}

// uint is for a field whose default is zero.
func (w *walker) uint(p *uint32) {
	n := Optional[uint32]{*p, *p != 0}
	w.optionalUint(&n)
	if !w.isWriting {
		*p = n.Value
	}
}

func (w *walker) ulong(p *uint64) {
	if w.writes(*p != 0) {
		w.wrote(appendUlong(w.out, *p))
	}
	if w.reads() {
		*p = w.unsignedField("ulong", codeUlong0, codeSmallUlong, codeUlong)
	}
}

func (w *walker) optionalUshort(p *Optional[uint16]) {
	if w.writes(p.Present) {
		w.wrote(append(w.out, codeUshort, byte(p.Value>>8), byte(p.Value)))
	}
	if w.reads() {
		*p = Some(uint16(w.unsignedField("ushort", codeUshort)))
	}
}

func (w *walker) optionalUbyte(p *Optional[uint8]) {
	if w.writes(p.Present) {
		w.wrote(append(w.out, codeUbyte, p.Value))
	}
	if w.reads() {
		*p = Some(uint8(w.unsignedField("ubyte", codeUbyte)))
	}
}

// choice is for a ubyte that picks one of a few meanings. It is always written, since some peers take null for zero.
func choice[T ~uint8](w *walker, p *T, byDefault T) {
	n := Optional[uint8]{uint8(*p), w.isWriting}
	w.optionalUbyte(&n)
	if !w.isWriting {
		*p = T(n.Or(uint8(byDefault)))
	}
}

func (w *walker) timestamp(p *Optional[int64]) {
	if w.writes(p.Present) {
		w.wrote(Append(w.out, Timestamp(p.Value)))
	}
	if w.reads() {
		*p = Some(int64(w.unsignedField("timestamp", codeTimestamp)))
	}
}

// flag is for a boolean whose default is false.
func (w *walker) flag(p *bool) { w.boolean(p, *p) }

// boolean is flag, but writes false too if isWritten is set.
func (w *walker) boolean(p *bool, isWritten bool) {
	if w.writes(isWritten) {
		w.wrote(appendBool(w.out, *p))
	}
	if w.reads() {
		isTrue := len(w.in) > 0 && w.in[0] == codeTrue
		*p = w.unsignedField("boolean", codeTrue, codeFalse, codeBool) != 0 || isTrue
	}
}

// sizedField reads the content of a binary, a string or a symbol. Peers mix up the last two, so either is taken for the other.
func (w *walker) sizedField(want byte) []byte {
	code := w.code()
	isText := code&^widening == codeString8 || code&^widening == codeSymbol8
	switch {
	case want == codeBinary8 && code&^widening != codeBinary8:
		w.refuseField("must be binary")
	case want != codeBinary8 && !isText:
		w.refuseField("must be text")
	}
	return w.content(code)
}

// binary tells nil, which is absent, from empty.
func (w *walker) binary(p *[]byte) {
	if w.writes(*p != nil) {
		w.wrote(appendBytes(w.out, codeBinary8, *p))
	}
	if w.reads() {
		*p = w.sizedField(codeBinary8)
	}
}

// text is for a string or a symbol, as code says. An empty one is absent, unless isWritten is set.
func text[T ~string](w *walker, p *T, code byte, isWritten bool) {
	if w.writes(isWritten || *p != "") {
		w.wrote(appendBytes(w.out, code, *p))
	}
	if w.reads() {
		*p = T(w.sizedField(code))
	}
}

func (w *walker) string(p *string) { text(w, p, codeString8, false) }

func (w *walker) symbol(p *Symbol) { text(w, p, codeSymbol8, false) }

// any is for a field of any type.
func (w *walker) any(p *Value) {
	if w.writes(*p != nil) {
		w.wrote(Append(w.out, *p))
	}
	if w.reads() {
		*p = w.value()
	}
}

func (w *walker) mapping(p *Map) {
	if w.writes(*p != nil) {
		w.wrote(Append(w.out, *p))
	}
	if w.reads() {
		var isMap bool
		if *p, isMap = w.value().(Map); !isMap {
			w.refuseField("must be a map")
		}
	}
}

// symbols is for a field that may be one symbol, or an array of them.
func (w *walker) symbols(p *[]Symbol) {
	if w.writes(len(*p) > 0) {
		array := make(Array, len(*p))
		for i, name := range *p {
			array[i] = name
		}
		w.wrote(Append(w.out, array))
	}
	if !w.reads() {
		return
	}
	v := w.value()
	array, isArray := v.(Array)
	if !isArray {
		array = Array{v}
	}
	for _, item := range array {
		name, isText := Name(item)
		if !isText {
			w.refuseField("must be symbols")
			return
		}
		*p = append(*p, Symbol(name))
	}
}

// unused passes over a field that nothing here needs.
func (w *walker) unused() {
	w.writes(false)
	if w.reads() {
		w.skip()
	}
}

// nested is for a field that is a composite of one type, or nil.
func nested[T any, P interface {
	*T
	composite
}](w *walker, p *P) {
	if w.writes(*p != nil) {
		w.write(*p)
		w.wrote(w.out)
	}
	if w.reads() {
		*p = new(T)
		if want := (*p).Descriptor(); w.descriptor() != want {
			w.refuseField("must be of the type " + want.String())
		}
		w.readFields(*p)
	}
}
