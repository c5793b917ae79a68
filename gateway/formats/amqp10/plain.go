package amqp10

import "encoding/binary"

// Nearly every frame is a transfer with no more than its first six fields. This file reads and writes those
// without a walker, in a third of the time. Its results are the walker's, to which it leaves all others.

// plainStart begins a transfer whose list is short.
const plainStart = string(rune(codeDescribed)) + string(rune(codeSmallUlong)) + string(rune(DescribesTransfer))

// readPlain reads a frame's body, and returns its payload. If ok is false, t is undefined.
func (t *Transfer) readPlain(body []byte) (payload []byte, ok bool) {
	const listAt = len(plainStart)
	if len(body) < listAt+3 || string(body[:listAt]) != plainStart || body[listAt] != codeList8 {
		return nil, false
	}
	end, count := listAt+2+int(body[listAt+1]), body[listAt+2]
	const leastFields, mostFields = 4, 6
	if end > len(body) || end < listAt+3 || count < leastFields || count > mostFields {
		return nil, false
	}
	*t = Transfer{}
	handle, p := cutUint(body[listAt+3 : end])
	t.Handle = handle.Value
	t.DeliveryID, p = cutUint(p)
	if len(p) < 2 || p[0] != codeBinary8 || len(p) < 2+int(p[1]) {
		return nil, false
	}
	tagEnd := 2 + int(p[1])
	t.DeliveryTag = p[2:tagEnd:tagEnd]
	t.MessageFormat, p = cutUint(p[tagEnd:])
	if !t.MessageFormat.Present || len(p) != int(count-leastFields) {
		return nil, false
	}
	for _, flag := range p {
		if flag != codeTrue && flag != codeFalse && flag != codeNull {
			return nil, false
		}
	}
	t.Settled = len(p) > 0 && p[0] == codeTrue
	t.More = len(p) > 1 && p[1] == codeTrue
	return body[end:], true
}

// cutUint returns nothing at all if p does not start with a uint.
func cutUint(p []byte) (n Optional[uint32], rest []byte) {
	switch {
	case len(p) >= 1 && p[0] == codeUint0:
		return Some[uint32](0), p[1:]
	case len(p) >= 2 && p[0] == codeSmallUint:
		return Some(uint32(p[1])), p[2:]
	case len(p) >= 5 && p[0] == codeUint:
		return Some(binary.BigEndian.Uint32(p[1:])), p[5:]
	}
	return n, nil
}

func (t *Transfer) isPlain() bool {
	const longestTag = 32 // by the standard
	hasFirstFields := t.DeliveryID.Present && t.DeliveryTag != nil && len(t.DeliveryTag) <= longestTag && t.MessageFormat.Present
	return hasFirstFields && !t.ReceiverMode.Present && t.State.Kind == 0 && !t.Resume && !t.Aborted && !t.Batchable
}

func (t *Transfer) appendPlain(b []byte) []byte {
	const fields = 6
	b = append(b, codeDescribed, codeSmallUlong, byte(DescribesTransfer), codeList8, 0, fields)
	sizeAt := len(b) - 2
	b = appendUint(b, t.Handle)
	b = appendUint(b, t.DeliveryID.Value)
	b = appendBytes(b, codeBinary8, t.DeliveryTag)
	b = appendUint(b, t.MessageFormat.Value)
	b = appendBool(b, t.Settled)
	b = appendBool(b, t.More)
	b[sizeAt] = byte(len(b) - sizeAt - 1)
	return b
}
