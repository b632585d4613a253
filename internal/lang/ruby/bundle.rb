# The bundle cannot be installed as a whole. Bundler prefers a gems.rb, so write one with the gems that can be had.
require 'bundler'
require 'fileutils'
require 'rubygems/remote_fetcher'
gemfile = Bundler::Dsl.new.tap { |dsl| dsl.eval_gemfile('Gemfile') }
locked = File.exist?('Gemfile.lock') ? Bundler::LockfileParser.new(File.read('Gemfile.lock')).specs : []
optional = gemfile.instance_variable_get(:@optional_groups)
online = (Gem::RemoteFetcher.fetcher.fetch_path(Gem.sources.first.uri + 'info/rake') rescue false)
# The distribution's gems in plain Ruby also serve a Ruby that is not its own.
shared = '/usr/share/rubygems-integration/all'
(online || Gem.path.include?(shared) ? [] : Dir["#{shared}/specifications/*.gemspec"]).each do |file|
  spec = Gem::Specification.load(file)
  next if !spec || !File.directory?(spec.gem_dir) || %w[bundler rubygems-update].include?(spec.name)
  FileUtils.mkdir_p(%w[bin gems specifications].map { |dir| "#{Gem.dir}/#{dir}" })
  FileUtils.cp(file, "#{Gem.dir}/specifications")
  FileUtils.cp_r(spec.gem_dir, "#{Gem.dir}/gems", remove_destination: true)
  spec.executables.each { |name| File.write("#{Gem.dir}/bin/#{name}", "#!/usr/bin/env ruby\nload Gem.activate_bin_path('#{spec.name}', '#{name}')\n", perm: 0o755) }
end
lines = gemfile.dependencies.select { |gem| gem.should_include? && !(gem.groups - optional).empty? }.uniq(&:name).map do |gem|
  options = ", groups: #{gem.groups}#{", require: #{gem.autorequire}" if gem.autorequire}"
  next "gem #{gem.name.inspect}, path: #{gem.source.path.to_s.inspect}#{options}" if gem.source.is_a?(Bundler::Source::Path) && !gem.source.is_a?(Bundler::Source::Git)
  wanted = locked.find { |spec| spec.name == gem.name }&.version&.to_s || gem.requirement.as_list.join(', ')
  have = ->(version) { Gem::Specification.tap(&:reset).find_all_by_name(gem.name, *version.split(', ')).any? }
  system('gem', 'install', '--no-document', gem.name, '--version', wanted) if online && !gem.source && !have[wanted]
  next "gem #{gem.name.inspect}, *#{wanted.split(', ')}#{options}" if have[wanted] && !gem.source.is_a?(Bundler::Source::Git)
  abort "The tests need #{gem.name} #{wanted}, which cannot be installed." if online && !(gem.groups & %i[default test]).empty?
  warn "#{gem.name} #{wanted} cannot be installed, so #{have['>= 0.a'] ? "the host's version is used" : 'it is left out'}."
  have['>= 0.a'] ? "gem #{gem.name.inspect}#{options} # in place of #{wanted}" : "# #{gem.name} is left out"
end
File.write('gems.rb', ['# Written by agentfix in place of the Gemfile.', "source #{Gem.sources.first.uri.to_s.inspect}", *lines, ''].join("\n"))
