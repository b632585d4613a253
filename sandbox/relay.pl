# Carries a container's byte streams over this process's standard input and
# output: connections to the proxy's ports, and the pipes of each command. It
# needs no network, no socket shared with the host, and only what perl-base has.
#
# A frame is a kind, a stream number, a length and a payload; see relay.go.
use strict;
use warnings;
use Fcntl;
use IO::Socket::INET;
use POSIX qw(mkfifo EAGAIN);

my ($dir, $ports) = @ARGV;
my ($CHUNK, $PIPE_CAPACITY) = (65536, 1 << 20);
my (%streams, @abandoned);
my ($inbox, $last_connection) = ('', 0);
$SIG{PIPE} = 'IGNORE';
umask 0;
$| = 1;

my @listeners = map {
	IO::Socket::INET->new(LocalAddr => '127.0.0.1', LocalPort => $_, Listen => 1024) or die "port $_: $!\n";
} split /,/, $ports;
$_->blocking(0) for @listeners;

sub send_frame { print pack('a N N/a*', $_[0], $_[1], $_[2] // '') }

sub forget {
	my $stream = delete $streams{ $_[0] };
	unlink $stream->{path} if $stream->{path};
}

sub end_stream { forget($_[0]); send_frame('E', $_[0]) }

sub open_pipe {
	my ($id, $name) = @_;
	my $stream = $streams{$id} = { path => "$dir/$name" };
	$stream->{readable} = $name !~ /in$/;
	# An output's second handle keeps the pipe from ending before the command opens it.
	return mkfifo($stream->{path}, 0666)
		&& sysopen($stream->{handle}, $stream->{path}, O_NONBLOCK | ($stream->{readable} ? O_RDONLY : O_RDWR))
		&& (!$stream->{readable} || sysopen($stream->{writer}, $stream->{path}, O_WRONLY));
}

# Sends what an output holds now. Later writes, from the background, are dropped.
sub finish_output {
	my ($id, $stream) = @_;
	my $rest;
	send_frame('D', $id, $rest) if sysread $stream->{handle}, $rest, $PIPE_CAPACITY;
	push @abandoned, $stream->{handle};
	end_stream($id);
}

sub handle_frame {
	my ($kind, $id, $payload) = @_;
	return open_pipe($id, $payload) ? send_frame('A', $id) : end_stream($id) if $kind eq 'O';
	my $stream = $streams{$id} or return;
	$stream->{unwritten} = $payload if $kind eq 'D';
	$stream->{readable} = 1 if $kind eq 'A';
	finish_output($id, $stream) if $kind eq 'F';
	forget($id) if $kind eq 'E';
}

sub read_frames {
	sysread STDIN, $inbox, 4 * $CHUNK, length $inbox or exit;
	while (length $inbox >= 9) {
		my ($kind, $id, $size) = unpack 'a N N', $inbox;
		last if length $inbox < 9 + $size;
		handle_frame($kind, $id, substr(substr($inbox, 0, 9 + $size, ''), 9));
	}
}

sub accept_connection {
	my $connection = $_[0]->accept or return;
	$connection->blocking(0);
	$last_connection += 2;
	$streams{$last_connection} = { handle => $connection, readable => 1 };
	send_frame('C', $last_connection, $_[0]->sockport);
}

sub read_stream {
	my ($id, $stream) = @_;
	my $size = sysread $stream->{handle}, my $data, $CHUNK;
	return if !defined $size && $! == EAGAIN;
	return end_stream($id) if !$size;
	$stream->{readable} = 0;
	send_frame('D', $id, $data);
}

sub write_stream {
	my ($id, $stream) = @_;
	my $size = syswrite $stream->{handle}, $stream->{unwritten};
	return $! == EAGAIN || end_stream($id) if !defined $size;
	substr $stream->{unwritten}, 0, $size, '';
	send_frame('A', $id) if !length $stream->{unwritten};
}

send_frame('A', 0);
while (1) {
	my ($read, $write) = ('', '');
	vec($read, fileno $_, 1) = 1 for \*STDIN, @listeners, @abandoned;
	for (values %streams) {
		vec($read,  fileno $_->{handle}, 1) = 1 if $_->{readable};
		vec($write, fileno $_->{handle}, 1) = 1 if length $_->{unwritten};
	}
	next if select($read, $write, undef, undef) < 1;

	for my $id (grep { $streams{$_}{handle} } keys %streams) {
		my $number = fileno $streams{$id}{handle};
		write_stream($id, $streams{$id}) if vec $write, $number, 1;
		read_stream($id, $streams{$id}) if $streams{$id} && vec $read, $number, 1;
	}
	@abandoned = grep { !vec($read, fileno $_, 1) || (sysread($_, my $dropped, $CHUNK) // 1) } @abandoned;
	accept_connection($_) for grep { vec $read, fileno $_, 1 } @listeners;
	read_frames() if vec $read, 0, 1;
}
