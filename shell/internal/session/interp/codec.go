package interp

import (
	"context"
	"strings"

	"stompsh/shell/internal/files/textfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/fail"
)

// CodecFlags say how bodies are decoded. A command that calls Codec must declare them.
var CodecFlags = params.Params{
	{
		Name: "decode", Kind: params.Text, Choices: []string{"msgpack", "cbor", "gzip", "deflate", "zstd", "none"},
		Help: "decode bodies as this, whatever their headers say",
	},
	params.Flag("proto", "FILE:TYPE", "decode bodies as this message type of a .proto file"),
}

// Codec returns the decoding that the step asks for with CodecFlags.
func (c *Call) Codec(ctx context.Context) (body.Codec, error) {
	codec := body.Codec{Forced: body.Encoding(c.Text("decode"))}
	if !c.Has("proto") {
		return codec, nil
	}
	text := c.Text("proto")
	colon := strings.LastIndex(text, ":")
	if colon <= 0 {
		return codec, fail.Usage("--proto takes a file and a message type, as in order.proto:shop.Order")
	}
	var err error
	codec.Proto, err = textfile.Interruptibly(ctx, func() (*body.Proto, error) {
		return body.LoadProto(ctx, c.Path(text[:colon]), text[colon+1:])
	})
	if err != nil {
		return codec, fail.Usage("--proto: %w", err)
	}
	c.step.Reads(codec.Proto.Files...)
	return codec, nil
}
