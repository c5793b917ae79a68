package config

import (
	"cmp"
	"errors"

	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/target"
)

// setSTOMPOptions applies the settings that only a STOMP server has. A flag that would have no effect is refused.
func setSTOMPOptions(a *target.Address, given, named, defaults Broker) error {
	if given.HTTPHeaders != nil && a.Path == "" {
		return errors.New("--http-header is for a WebSocket: a broker's URL that starts with ws://, wss://, http:// or https://")
	}
	if a.Protocol != target.OverSTOMP {
		if given.ConnectHeaders != nil || given.Dialect != "" || given.NoReceipts {
			return errors.New("--connect-header, --dialect and --no-receipts are for a broker that is reached over STOMP or WebSocket")
		}
		return nil
	}
	var err error
	a.HTTPHeaders, err = target.ParseHeaders("--http-header", firstGiven(given.HTTPHeaders, named.HTTPHeaders, defaults.HTTPHeaders))
	if err != nil {
		return err
	}
	a.ConnectHeaders, err = target.ParseHeaders("--connect-header", firstGiven(given.ConnectHeaders, named.ConnectHeaders, defaults.ConnectHeaders))
	if err != nil {
		return err
	}
	a.NoReceipts = given.NoReceipts || named.NoReceipts
	a.Dialect = cmp.Or(given.Dialect, named.Dialect)
	if a.Dialect != "" {
		_, err = dialect.Named(a.Dialect)
	}
	return err
}

func firstGiven(lists ...[]string) []string {
	for _, list := range lists {
		if len(list) > 0 {
			return list
		}
	}
	return nil
}
