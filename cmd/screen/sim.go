package main

import (
	"fmt"
	"net"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/internal/sim"
)

func (a *app) simCommand() *cobra.Command {
	config := sim.Defaults()
	var listen string
	var port *int
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Serve a simulated model with known timing",
		Args:  noOperands,
		Example: `  $0 sim --step 20ms --slots 16
  $0 --serve '$0 sim --as sglang --port {port}' --batch 1,16`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if host, _, err := net.SplitHostPort(listen); err == nil && port != nil {
				listen = net.JoinHostPort(host, strconv.Itoa(*port))
			}
			server, err := sim.Start(listen, config)
			if err != nil {
				return err
			}
			fmt.Fprintln(a.stderr, "serving a simulated model; stop it with Ctrl-C")
			fmt.Fprintln(a.stdout, server.URL())
			<-cmd.Context().Done()
			return server.Close()
		},
	}
	define(cmd, topicCommand, func(f *pflag.FlagSet) {
		f.StringVar(&listen, "listen", "127.0.0.1:8080", "`address` to serve on; port 0 takes a free one")
		f.Var(optional(&port, "", integer), "port", "change only the `port`")
		config.Flags(f)
	})
	return cmd
}
