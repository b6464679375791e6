package sim

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"
)

// listen opens the port, with TLS if there is a file to write a certificate to.
func listen(addr, certFile string) (_ net.Listener, url string, _ error) {
	config := net.ListenConfig{Control: askForStamps, KeepAlive: -1}
	config.SetMultipathTCP(false)
	plain, err := config.Listen(context.Background(), "tcp", addr)
	if err != nil {
		return nil, "", err
	}
	listener := stampedListener{plain.(*net.TCPListener)}
	bound := *plain.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	if certFile == "" {
		return listener, "http://" + bound.String(), nil
	}
	cert, err := selfSign(bound.IP, certFile)
	if err != nil {
		return nil, "", errors.Join(err, plain.Close())
	}
	secure := tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{cert}})
	return secure, "https://" + bound.String(), nil
}

type stampedListener struct{ *net.TCPListener }

// Accept returns connections with TCP_NODELAY, as Go sets it on all of them.
func (l stampedListener) Accept() (net.Conn, error) {
	c, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return stamped(c), nil
}

// selfSign writes a new certificate to certFile. Its key stays in memory.
func selfSign(ip net.IP, certFile string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "screen sim"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{ip},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(0, 1, 0),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, err
	}
	err = os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o644)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
