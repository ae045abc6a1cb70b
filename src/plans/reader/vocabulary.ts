// The words that plans use for their parts. Each list is matched against lower-case text.

/** Scripts with no spaces match anywhere; others match whole words, and `~` stands for any ending. */
function words(spaced: string, unspaced = ''): string {
  const either = (list: string): string =>
    list
      .split(/,\s*/)
      .sort((a, b) => b.length - a.length)
      .join('|')
      .replaceAll('~', '\\p{L}*');
  const letter = '[\\p{sc=Latin}\\p{sc=Cyrillic}]';
  return `(?:(?<!${letter})(?:${either(spaced)})(?!${letter})${unspaced ? `|${either(unspaced)}` : ''})`;
}

export const FILES: string = words(
  `files?, paths?, filenames?, archivos?, ficheros?, fichiers?, datei~, arquivos?, ficheiros?, файл~, plik~, bestand~,
  dosya~, tệp, rutas?, chemins?, pfade?`,
  '파일, 경로, ファイル, パス, 文件, 檔案, 路径',
);

export const SCOPE: string = words(
  `scope, touches, touched, changeset, change list, what (?:i |we )?will (?:change|touch), (?:affected|impacted) (?:areas|components|modules),
  footprint, allowlist, alcance, périmètre, portée, umfang, escopo, ambito`,
  '범위, 변경 ?대상, 수정 ?대상, 範囲, スコープ, 変更対象, 修正対象, 変更箇所, 修正箇所, 范围, 範圍',
);

/** What is done to a file. */
export const ACTIONS: string = words(
  `chang~, modif~, edit~, touch~, affect~, impact~, creat~, add, adds, added, new, delet~, remov~, renam~, mov~,
  updat~, write, written, rewrit~, replac~, extend~, mod, del, cambi~, crea~, crée~, afectad~, afetad~, alter~, cria~,
  nuev~, nouve~, nov[oa]s?, supprim~, elimin~, concerné~, touché~, ~änder~, betroffen~, neu~, lösch~, erstell~,
  измен~, затрагива~, затронут~, нов~, созда~, удал~, zmian~, wijzig~, gewijzigd~, değiş~, thay đổi`,
  `변경, 수정, 생성, 추가, 삭제, 신규, 대상, 영향, 작업, 바꿀, 고칠, 새, 変更, 修正, 作成, 追加, 削除, 新規, 対象, 影響, 編集, 更新,
  修改, 变更, 變更, 改动, 涉及, 新增, 新建, 删除, 影响`,
);

export const CHANGES: string = words(
  'changes, modifications?, edits, cambios, changements, änderungen, alterações, mudanças, modifiche, изменения',
  '변경 ?사항, 변경 ?내용, 수정 ?사항, 수정 ?내용, 変更内容, 変更点, 修正内容, 改动, 变更内容, 修改内容',
);

export const STEPS: string = words(
  `steps?, tasks?, todos?, to-do, phases?, implementation, approach, plan, work, checklist, execution, procedure, pasos,
  étapes, schritte, umsetzung~, vorgehen~, etapas, passos, passi, шаги, этапы, kroki, stappen, adımlar, bước`,
  '단계, 절차, 순서, 구현, 작업, 할 ?일, 手順, ステップ, 実装, 作業, タスク, 步骤, 步驟, 实施, 实现, 任务',
);

export const TESTS: string = words('tests?, pruebas, testes, тесты', '테스트, テスト, 测试, 測試');

export const VERIFICATION: string = `(?:${TESTS}|${words(
  `verif~, vérif~, validat~, validaci~, validaç~, testing, checks?, acceptance(?: criteria)?, success criteria,
  done when, definition of done, commands to run, qa,
  comprobaci~, ~prüfung, провер~, тестирование, weryfikacja, doğrulama, kiểm tra`,
  '검증, 확인, 検証, 確認, 验证, 驗證, 验收',
)})`;

export const MANUAL: string = words('manual~, manuel~, by hand, вручную', '수동, 手動, 手动');

/** Sections that name files and commands without meaning them as scope or verification. */
export const BACKGROUND: string = words(
  'context~, background, summary, overview, goals?, problem, notes?, current state, kontext, hintergrund, контекст',
  '배경, 개요, 목표, 背景, 概要, 目的',
);

/** Sections on what is not to be done now. Even a list of files in one is no scope. */
export const ASIDES: string = words(
  `risks?, rollback, roll back, alternatives?(?: considered)?, (?:open )?questions, future(?: work)?, follow-ups?, later,
  riesgos, risques, risiken, riscos, риски, откат`,
  '위험, 리스크, 롤백, リスク, ロールバック, 切り戻し, 风险, 回滚',
);

/** Says that a file stays as it is. */
export const UNTOUCHED: string = words(
  `(?:not|never|\\p{L}+n['’]t) (?:to |be |being |need |needs |going )*(?:chang|modif|touch|edit)~,
  no (?:code )?(?:changes?|edits?|modifications?), unchanged, untouched, unmodified, unaffected, out[ -]of[ -]scope,
  not in scope, non-goals?, off[ -]limits, (?:leave|left) alone, as[ -]is, exclud~, except, sin cambios,
  no (?:se )?(?:modific|toc|cambi)~, fuera del? alcance, ne pas (?:modifier|toucher), inchangé~, hors périmètre,
  unverändert~, nicht (?:zu )?(?:~änder~|anfassen), keine änderung~, não (?:alter|modific)~, sem alteraç~,
  без изменений, не (?:трога|меня|изменя)~`,
  `(?:변경|수정) ?(?:하지 ?않|되지 ?않|없|안 ?[함할하]|금지|불필요)\\p{L}*, 건드리지 ?[않말]\\p{L}*, 범위 ?[밖외], 제외,
  (?:変更|修正|編集)は?(?:しない|しません|なし|無し|不要|禁止), 触らない, 対象外, 範囲外, スコープ外, 不(?:要|会|需要?)?(?:修改|改动|变更|变), 无需(?:修改|改动)`,
);

/** Says that a file is only read. */
export const REFERENCE: string = words(
  `references?, referenced, read[ -]only, read, reviewed, examined, explored, consulted, inspected, investigated,
  analy[sz]ed, relevant, related, see also, see, reus~, patterns?, referencia~, référence~, referenz~`,
  '참고, 참조, 읽기 ?전용, 읽은, 관련, 参照, 参考, 関連, 読み取り専用, 只读, 相关',
);

/** Words that add nothing to a title or a remark. */
export const FILLER: string = words(
  `the, a, an, of, to, be, will, that, this, it, is, are, i, we, ll, and, or, in, for, how, what, which, only, all, list,
  key, critical, target, allowed, involved, main, proposed, planned, expected, detailed, summary, existing, needed, required, necessary, here, do,
  does, must, stays?, remains?, keep, kept, follow, by, order, ordered, plan, steps?, commands?, strategy, automated,
  automatic, end, final, code, source, structure, run, de, du, des, à, les, los, la, se, que, y, et, zu, und, die, e, da,
  do, para, ser~, для, к, список, do, te, các, cần, comandos?, commandes?, befehle, команды`,
  `들, 이 필요한, 핵심, 단계, が必要な, 構成, 具体的な, 할, 될, 되는, 하는, 받는, 된, 용, 만, 은, 는, 및, 의, 목록, 주요, 예정, 방법, 계획, 명령어, 명령, する, される, を受ける, 予定, 一覧,
  主な, 方法, 計画, コマンド, 動作, 手順, 内容, のみ, 用, の, と, は, 需要, 要, 将, 的, 受, 列表, 清单, 命令, 计划, 方式, 仅`,
);

/** "Step 2", "2단계", "ステップ2". */
export const STEP_NUMBER: RegExp =
  /^(?:(?:step|task|phase|paso|étape|schritt|passo|etapa|шаг|단계|ステップ|手順|步骤)\s*\d|\d+\s*단계|第.{1,2}步)/iu;

const compiled = new Map<string, RegExp>();

function pattern(source: string): RegExp {
  const known = compiled.get(source) ?? new RegExp(source, 'gu');
  compiled.set(source, known);
  return known;
}

export function mentions(text: string, list: string): boolean {
  return text.normalize('NFKC').toLowerCase().search(pattern(list)) >= 0;
}

/** Whether the text has no words but those of the lists. */
export function hasOnly(text: string, ...lists: string[]): boolean {
  const rest = lists.reduce((left, list) => left.replace(pattern(list), ' '), text.normalize('NFKC').toLowerCase());
  return !/\p{L}/u.test(rest);
}

/** Whether the text says what the first list says, and little else. */
export function amountsTo(text: string, core: string, ...others: string[]): boolean {
  return mentions(text, core) && hasOnly(text, core, ...others, FILLER);
}
